# Windows Server Core, with the folders and settings that every run counts on.
ARG PARENT
FROM ${PARENT}
COPY ["common.ps1", "base.ps1", "C:/lab/install/"]
RUN ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "C:/lab/install/base.ps1"]
