# The CUDA toolkit without its driver, on an image that has Build Tools. Do not publish this image.
ARG PARENT
FROM ${PARENT}
ARG PACKAGES
ARG FOLDER
ARG DEADLINE
COPY ["cuda.ps1", "installer.*", "C:/lab/install/"]
RUN ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "C:/lab/install/cuda.ps1"]
