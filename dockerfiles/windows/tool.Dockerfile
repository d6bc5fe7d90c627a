# LLVM, Python or Rust, in a folder of its own.
ARG PARENT
FROM ${PARENT}
ARG KIND
ARG FOLDER
ARG DEADLINE
COPY ["tool.ps1", "installer.*", "C:/lab/install/"]
RUN ["powershell", "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "C:/lab/install/tool.ps1"]
