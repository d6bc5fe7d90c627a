# Visual Studio Build Tools with one toolset and one Windows SDK. Microsoft's terms forbid publishing this image.
ARG PARENT
FROM ${PARENT}
ARG COMPONENTS
ARG SDK
ARG DEADLINE
COPY ["msvc.ps1", "installer.*", "C:/lab/install/"]
RUN ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "C:/lab/install/msvc.ps1"]
