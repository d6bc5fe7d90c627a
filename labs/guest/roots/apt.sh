# shellcheck shell=bash
# Sets an image's apt up to read /src/sources alone.
# The image's keyring and pins hold. Its apt.conf does not, as that could turn the signature check off.
mkdir -p /tmp/none /tmp/lists/partial /tmp/cache/archives/partial /tmp/log /src/sources
export APT_CONFIG=/tmp/apt.conf DEBIAN_FRONTEND=noninteractive
cat >$APT_CONFIG <<'END'
Dir::Etc::Main "/dev/null";
Dir::Etc::Parts "/tmp/none";
Dir::Etc::SourceList "/dev/null";
Dir::Etc::SourceParts "/src/sources";
Dir::State::Lists "/tmp/lists";
Dir::Cache "/tmp/cache";
Dir::Log "/tmp/log";
Acquire::AllowInsecureRepositories "false";
Acquire::By-Hash "no";
Acquire::ForceHash "SHA256";
Acquire::Languages "none";
APT::Architectures { "amd64"; };
APT::Cmd::Pattern-Only "true";
APT::Get::allow-downgrades "true";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
APT::Update::Error-Mode "any";
Debug::NoLocking "true";
Dpkg::Options { "--force-confold"; "--force-unsafe-io"; };
Dpkg::Use-Pty "false";
END
