# A tool that lab has unpacked: CUDA, CMake or Ninja.
ARG PARENT
FROM ${PARENT}
ARG FOLDER
COPY ["layer", "${FOLDER}/"]
