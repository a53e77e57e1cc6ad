"""Each kind of place in which a secret stands, and the ordinary text that looks like one. All values are made up."""

import random
import string

import pytest

from dreaming.text.redaction import redact

# Built from parts, so that no scanner takes this file for a leak.
KEY = "q7Zr2LmX9vKp" + "4TnB8wYc3HdF"
HEX = "3f9a1c2e77b0d4e6" + "a85c19f2e0b7d643"
UUID = "6f1d2c3b-8a47-4e59-" + "b0c2-91d7e3f4a5b6"
WORDS = "maple orbit lantern quiver"
MNEMONIC = "ripple canyon velvet oyster gadget lunar fossil timber walnut ember cactus drift"

# In these the place alone says that {} is a password, so even a plain word goes.
SURE_PLACES = [
    "Server=db;Uid=app;Pwd={};Encrypt=true",
    "Data Source=db;User ID=sa;Password={};",
    "PASS={}",
    "DB_PW={} npm start",
    "pw: {}",
    "HASH_SALT={}",
    "DB_PASSWORD_PROD={}",
    "spring.datasource.password={}\nspring.jpa.show-sql=true",
    "[client]\npassword = {}\nhost = db",
    "  smtpPassword: '{}',",
    "'password' => '{}',",
    'password: str = "{}"',
    'var dbPass string = "{}"',
    'config["password"] = "{}"',
    '$env:DB_PASSWORD = "{}"',
    "**Password:** {}",
    "password: |\n    {}\n",
    "Passwort: {}",
    "密码\uff1a{}",
    "<password>{}</password>",
    '<wsse:Password Type="text">{}</wsse:Password>',
    '<add key="SmtpPassword" value="{}" />',
    '<property name="connection.password">{}</property>',
    "<key>APIToken</key>\n<string>{}</string>",
    "- name: DB_PASSWORD\n  value: {}\n",
    '{"ParameterKey": "DbPassword", "ParameterValue": "{}"}',
    'variable "db_password" {\n  type = string\n  default = "{}"\n}',
    "define('DB_PASSWORD', '{}');",
    'os.getenv("DB_PASSWORD", "{}")',
    "process.env.JWT_SECRET || '{}'",
    "${DB_PASSWORD:-{}}",
    '#define WIFI_PASS "{}"',
    "requirepass {}",
    "machine example.com login ann password {}",
    "db.internal:5432:shop:app:{}",
    "app:{}@tcp(db:3306)/shop",
    "sqlplus app/{}@orcl",
    "smtp://ann@example.com:{}@mail.example.com",
    "docker login -u ann -p {} registry.example.com",
    "az login --service-principal \\\n  -u app \\\n  -p {}",
    "redis-cli -h cache -a {} ping",
    "sqlcmd -S db -U sa -P '{}'",
    "mongosh -u ann -p {}",
    "ldapsearch -x -D cn=admin -w {}",
    "keytool -list -storepass {}",
    "openssl pkcs12 -export -passout pass:{}",
    "unzip -P {} backup.zip",
    "smbclient //nas/share -U ann%{}",
    "htpasswd -bc .htpasswd ann {}",
    "rabbitmqctl add_user ann {}",
    "echo '{}' | sudo -S apt update",
    "gh secret set DEPLOY --body {}",
    "kubectl create secret generic db --from-literal=password={}",
    'ConvertTo-SecureString "{}" -AsPlainText',
    "CREATE USER app IDENTIFIED BY '{}';",
    "ALTER ROLE app WITH PASSWORD '{}';",
    "CREATE LOGIN app WITH PASSWORD = N'{}';",
    "curl -b 'theme=dark; sid={}' localhost",
    "Cookie: theme=dark; lang=en; remember={}; tz=UTC",
    "Set-Cookie: visitor={}; Path=/; HttpOnly",
    '[{"domain": ".example.com", "httpOnly": true, "name": "visitor", "value": "{}"}]',
    ".example.com\tTRUE\t/\tTRUE\t1790000000\tvisitor\t{}",
    "ann@example.com / {}",
    '{"value": "{}", "name": "DB_PASSWORD"}',
    '<input type="password" value="{}">',
    "ftp.login('ann', '{}')",
    "user: ann, password: {}, host: db",
    "mot de passe : {}",
    "the password is {} and the user is ann",
    "the wifi password is {}, thanks",
]
# In these the value must look like a password too.
LIKELY_PLACES = [
    "log in as ann with {} and look at the page",
    "I changed the password of the staging box to {} yesterday",
    "{} is the password",
    "creds are ann / {}",
    "try admin:{}",
    "la contraseña del servidor es {}",
    "das Kennwort für die Datenbank lautet {}.",
    "le mot de passe c'est {}",
    "a senha do banco é {}",
    "пароль от базы {}",
    "数据库密码是{}\uff0c请连接",
    "パスワードは{}です",
    "비밀번호는 {} 입니다",
    "ENV DB_PASS {}",
    "| password | {} |",
    'requests.get(url, auth=("ann", "{}"))',
    'source.setPassword("{}");',
    "some-tool -u ann -p {}",
    "user,password\nann,{}\n",
    "INSERT INTO users (name, password) VALUES ('ann', '{}');",
    "await page.fill('#password', '{}')",
]
OTHERS = [
    ("password: {}\nuser: ann", WORDS),
    ("Password={};Server=db", WORDS),
    ("the passphrase is {}.", WORDS),
    ('GPG_PASSPHRASE="{}"', WORDS),
    ("MNEMONIC={}", MNEMONIC),
    ("restore the wallet from {} please", MNEMONIC),
    ("the shared secret is {} for now", "velvet-otter-canyon"),
    ("backup codes: {}", "4821-9930 7712-0458 3391-2276"),
    ("the app password {} works", "qhzr mwpl dkvn ytsc"),
    ("pay with {}", "4111 1111 1111 1111"),
    ("POST /hooks/{} gives 404", KEY),
    ("the container gets the key {}", HEX),
    ("the PIN is {}", "480217"),
    ("use {} for now", KEY),
    ("use {} for now", HEX),
    ("use {} for now", "acme_live_" + KEY),
    ("use {} for now", "q7Zr2LmX9v/Kp4TnB8wYc3+HdF6sGj1AeU5oRi=="),
    ("use {} for now", "x7$Kp!2mQz#9vR"),
    ("use {} for now", "7KQ2-M9XD-44TB-ZP3A"),
    ("https://rpc.example.com/v2/{}/status", KEY),
    ("https://rpc.example.com/v3/{}", HEX),
    ("https://example.com/webhook/{}", UUID),
    ("the api key we got, {}, works", UUID),
    ("X-Api-Key: {}", UUID),
    ("the datadog key {} works", HEX + "0a1b2c3d"),
    ("ann:{}", "$2b$12$" + KEY + KEY),
]
CASES = list(OTHERS)
for place in SURE_PLACES + LIKELY_PLACES:
    for password in ("Glacier2031!", "t0pazfr0g", "vN8#qe&2Lx"):
        CASES.append((place, password))
for place in SURE_PLACES:
    CASES.append((place, "marzipanfox"))

ORDINARY = [
    "fetch(url, { credentials: 'include' })",
    "permissions:\n  id-token: write\n  contents: read",
    "secrets: inherit",
    "max_token = 4096",
    "const token = await getToken()",
    "token = response.json()['token']",
    "connect(user=user, password=password)",
    "login({ password: hashed, token: nextOne })",
    "password: z.string().min(8),",
    "password: Option<String>,",
    "fields = ['password', 'email']",
    "the key migration is 20260302090000_add_api_keys_to_users",
    "auth: run 0007_auto_20260302_0900 and V2026_03_02__oauth2_tokens.sql",
    "ssh deploy@build.example.com",
    "ssh -i ~/.ssh/id_ed25519 -p 2222 deploy@build.example.com uptime",
    "scp app.tar deploy@build.example.com:/srv",
    "postgres://user:pass@db.example.com/shop",
    "DB_PASSWORD=$(grep PASSWORD .env | cut -d= -f2)",
    "API_KEY=your-api-key-here",
    "`password`: the user's password",
    "the password is stored in the vault, and the password is wrong",
    "hash the password with argon2id or pbkdf2, not sha256",
    "--- PASS: TestLogin2 (0.01s)",
    "second pass: rename everything",
    "All tests pass: `make check`, in commit 5808e07f",
    f"session_id={UUID}",
    "Credentials: `E2E_USER_EMAIL` and `E2E_USER_PASSWORD`",
    "PWD=/home/ann/shop",
    "password_file: /run/secrets/db",
    "docker run --user 1000:1000 -p 8080:80 shop",
    "docker login --password-stdin -u ann",
    "mkdir -p build/output && mysql -u root -p shop",
    f"the image is sha256:{HEX}{HEX}",
    f"look at {HEX}0a1b2c3d",
    f'{{"id": "{KEY}"}} and toolu_01{KEY}',
    f"open /var/folders/zz/{KEY}/T/out.log and dist/main.{HEX}.js",
    f"https://example.com/acme/shop/commit/{HEX}0a1b2c3d",
    "XMLHttpRequestUpload, useGetV2UsersByIdQuery and TestE2E_S3UploadHTTP2",
    "x86_64-unknown-linux-gnu and claude-sonnet-4-5-20250929",
    "the login page breaks since PROJ-1234 and shop#5678, on react@18",
]


@pytest.mark.parametrize(("place", "secret"), CASES)
def test_a_secret_is_removed_whole_and_only_once(place, secret):
    redacted = redact(place.replace("{}", secret))
    for start in range(len(secret) - 3):
        assert secret[start : start + 4] not in redacted or secret[start : start + 4] in place
    assert redact(redacted) == redacted


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


def test_the_text_around_a_secret_is_kept():
    assert redact("Uid=app;Pwd=t0pazfr0g;Encrypt=true") == "Uid=app;Pwd=[redacted password];Encrypt=true"
    assert redact(f"(see https://example.com/v2/{KEY}/a).") == "(see https://example.com/v2/[redacted secret]/a)."


@pytest.mark.parametrize(
    "alphabet",
    [
        string.ascii_letters + string.digits,
        string.ascii_letters + string.digits + "+/",
        string.ascii_letters + string.digits + "-_",
        string.ascii_lowercase + string.digits,
        string.ascii_uppercase + "234567",
        string.ascii_letters,
    ],
)
def test_nearly_every_generated_string_is_removed_with_no_word_near_it(alphabet):
    generator = random.Random(1)
    whole = 0
    for _ in range(1000):
        value = "".join(generator.choices(alphabet, k=32))
        if redact(f"try {value} now") == "try [redacted secret] now":
            whole += 1
    assert whole >= 970
