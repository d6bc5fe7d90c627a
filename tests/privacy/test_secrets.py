"""Secrets in the forms that people write them, and text that only looks like one."""

import base64
import time

import pytest

from labs.model.recipe import Recipe, Step
from labs.privacy.redact import redact, redact_html
from labs.privacy.scrub import Scrubber
from labs.privacy.secrets import RULES, holds_secret, secrets_in

SECRET = "Zq8wLm3xKv"
FORMS = """
export GITHUB_TOKEN_RO=@
ARTIFACTORY_PASS='@' make
PGPASSWORD=@ psql
STRIPE_KEY=@
cmake -DAPI_KEY:STRING=@ ..
cmake "-DCLIENT_SECRET=@"
gradle -PsigningPassword=@
tool login --password @
tool --api-key "@" --verbose
tool --token=@
["tool", "--password", "@"]
keytool -storepass @
curl -u alice:@ https://files.example
curl -sSfu alice:@ https://files.example
curl --user "alice:@" https://files.example
curl -H "Authorization: Basic @"
curl -H 'authorization: token @'
curl -H "PRIVATE-TOKEN: @" https://files.example
curl -H "X-Api-Key: @"
curl -H "Cookie: session=@"
curl -d '{"password": "@"}'
curl -d "{\\"access_token\\":\\"@\\"}"
git clone https://alice:@@code.example/a
wget https://files.example/a?X-Amz-Signature=@
docker login -u alice -p @ registry.example
echo @ | docker login --password-stdin
sshpass -p @ ssh host
mysql -u root -p@ db
openssl rsa -passin pass:@
aws configure set aws_secret_access_key @
npm config set //registry.example/:_authToken @
//registry.example/:_authToken=@
aws_secret_access_key = @
  password: @
machine files.example login alice password @
Server=db;User Id=a;Password=@;
$env:NUGET_API_KEY = "@"
setx API_TOKEN @
set(API_TOKEN "@")
#define API_KEY "@"
os.environ["API_TOKEN"] = "@"
<password>@</password>
./configure --with-api-key=@
make TOKEN:=@
TOKEN=${TOKEN:-@}
twine upload -u __token__ -p @ dist/*
unzip -P @ a.zip
git clone https://@ab@code.example/a
postgres://me:@/x@db.example/a
CI_JOB_JWT=@
NEXUS_LOGIN=alice:@ make
-DUPLOAD_USER=alice:@
connecting to alice:@@db.example:5432
root:@@tcp(db)/shop
-- Using token @0123456789
""".strip().splitlines()
HARMLESS = """
PASS: test_token_parser1
test_password: FAILED
PASSED tests/test_auth.py::test_password[case1]
lexer.c:3:1: error: expected ';' before '}' token
error: unexpected token: identifier42
auth_token.c:12:5: error: 'password' undeclared
token = next_token(lexer1);
if (token==TOKEN_EOF) pass=2;
for token in $tokens; do token=next; done
cmake -DENABLE_AUTH=ON -DLLVM_PASS=mem2reg1 -DMAX_TOKEN_LENGTH=4096 -DHAVE_GETPASSPHRASE=1
clang -Rpass=inline -fpass-plugin=libpass1.so -Wl,-u ns::symbol
TOKENIZERS_PARALLELISM=false CACHE_KEY=gcc13-linux64 PWD=/src/build1 SSH_AUTH_SOCK=/tmp/agent1
API_TOKEN=$API_TOKEN PASSWORD="${PASSWORD}" TOKEN_FILE=token1.txt PRIVATE_KEY=./keys/a1.pem
docker run -u 1000:1000 image; mkdir -p build1234; docker login --password-stdin
usage: tool [--password PASSWORD]; --token is required
cur_token=lookahead eos_token="</s>" --with-token=yes
http://localhost:8080/a@b http://[::1]/a@b https://registry.example/@scope/a
checking for getpass... yes
APP_USER=www-data:nogroup RUN_AS_USER=1000:1000 pulling gcc:13-bookworm@sha256:0a1b mailto:Ann2Lee.x@code.example
ns::Widget2@plt.got a.o:Symbol_1@GLIBC_2.34 libx.so:Vec3Add@@X_1.0
Authorization: required
if (strcmp(line, "-----BEGIN RSA PRIVATE KEY-----") && strcmp(line, "-----END RSA PRIVATE KEY-----"))
""".strip().splitlines()


@pytest.mark.parametrize("form", FORMS)
def test_a_secret_is_found_and_replaced(form):
    line = form.replace("@", SECRET, 1)
    assert SECRET not in redact(f"+ {line}\n{line}\n") and redact(redact(line)) == redact(line)
    assert [value for value in secrets_in(line) if SECRET in value]
    wide = Scrubber(RULES, (), ()).data(f"{line}\r\n".encode("utf-16"))
    assert SECRET not in wide.decode("utf-16")


@pytest.mark.parametrize("line", HARMLESS)
def test_what_only_looks_like_a_secret_stays(line):
    assert (Scrubber(RULES, (), ()).text(line), secrets_in(line)) == (line, set())


def test_a_secret_on_a_continued_line():
    assert secrets_in("login --password \\\n  plainword") == {"plainword"}


def test_a_variable_is_judged_by_its_name_and_its_value():
    assert holds_secret("SMTP_PASS", "plain") and holds_secret("ARGS", f"--password {SECRET}")
    assert not holds_secret("CFLAGS", "-O2 -DUSE_TOKEN=1") and not holds_secret("API_TOKEN", "")


def test_a_login_is_a_secret_under_any_name_and_so_is_its_password_alone():
    recipe = Recipe(steps=(Step(name="a", run="true"),), env={"UPLOAD_AS": f"alice:{SECRET}"})
    assert redact(f"401 for {SECRET}", [recipe]) == "401 for REDACTED"
    for value in ("gcc:13-bookworm", "db:5432", "Ring.Push1:Ring.Pop2", "lib:lib64/Extra1", "ns::Widget2"):
        assert not holds_secret("TARGET", value)


def test_a_known_secret_goes_in_any_encoding():
    value = "sesame open/99"
    recipe = Recipe(steps=(Step(name="a", run="true"),), env={"API_TOKEN": value})
    for user in ("a", "ab", "abc"):
        assert "REDACTED" in redact(base64.b64encode(f"{user}:{value}".encode()).decode(), [recipe])
    assert redact("sesame%20open%2F99 and sesame o...", [recipe]) == "REDACTED and REDACTED"


def test_a_page_loses_secrets_as_a_reader_sees_them_and_keeps_its_markup():
    rows = ["{&#34;password&#34;: &#34;a&lt;b&#34;}", "-----BEGIN PRIVATE" + " KEY-----", "A1" * 32]
    rows += ["-----END PRIVATE" + " KEY-----", "1 &lt; 2"]
    shown = ["{&quot;password&quot;: &quot;REDACTED&quot;}", "REDACTED", "", "", "1 &lt; 2"]
    before, after = ("".join(f'<div class="row">{row}</div>\n' for row in each) for each in (rows, shown))
    assert redact_html(before).replace("\n", "") == after.replace("\n", "")


@pytest.mark.parametrize("unit", ["token", 'password="', "key=a ", "://a", "login ", "-u", "echo x --with-token "])
def test_a_long_line_takes_time_in_step_with_its_length(unit):
    began = time.process_time()
    redact(unit * (50_000 // len(unit)))
    assert time.process_time() - began < 2
