# The files through which MSBuild calls nvcc, on an image that has Build Tools. Do not publish this image.
ARG PARENT
FROM ${PARENT}
ARG FOLDER
COPY ["layer", "${FOLDER}/"]
COPY ["cuda.ps1", "C:/lab/install/"]
RUN ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "C:/lab/install/cuda.ps1"]
