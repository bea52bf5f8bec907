import base64
import random
import textwrap
import time

import pytest

from stepwell_host.redaction.masking import MASK, Masker, is_secret_label
from tests.host.planted import secrets

ORDINARY = """The secret of good bread is time. Enter your password to continue. The password is required.
A token: something that stands for a thing. Pin to taskbar. The bearer of bad news. Bearer instruments are rare.
max_tokens: 4096, "password_hint": "my dog", "secret": true, PWD=/home/maria, Token count: 1234, compass: north
/home/maria/Documents/QuarterlyReport2027Final_v2.xlsx C:\\Users\\Maria\\AppData\\Local\\Temp\\report_2027_01_15.docx
/srv/build-of-maria/build-12/stage-gw0/when_a_file_is_saved0/notes.txt IMG_20270115_143055_HDR.jpg
/var/cache/0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d/index https://example.com:8443/docs/getting-started?user=a@b.example
2027-01-15T14:30:55Z 15/01/2027 $1,234,567.89 €12.50 3.141592653589793 1234567890123456 +1 415-555-0134
2019 2020 2021 2022\t4400\t1200\t3300\t9100 ISBN 978-3-16-148410-0 INV-2027-000123 550e8400-e29b-41d4-a716-446655440000
AbstractSingletonProxyFactoryBean getElementsByTagNameNS XMLHttpRequestEventTarget x86_64-pc-linux-gnu-gcc-12
Donaudampfschifffahrtsgesellschaftskapitän Geschwindigkeitsbeschränkung task-management-for-small-teams
Crème brûlée für Straße 日本語のテキスト、密码学是一门学科。 한국어 🎉👩‍👩‍👧 ---------------------------------"""


@pytest.mark.parametrize("line", ORDINARY.splitlines(), ids=range(ORDINARY.count("\n") + 1))
def test_ordinary_text_is_left_alone(line):
    assert Masker().mask(line) == line


def test_each_usual_shape_is_masked_and_the_lines_around_it_are_not():
    chance = random.Random(3)
    for secret in (each for _ in range(20) for each in secrets(chance) if each.kind != "literal"):
        end = "\n-----END RSA PRIVATE KEY-----" * (secret.kind == "pem")
        masked = Masker().mask(f"Dear Maria,\n{secret}{end}\nKind regards")
        assert not secret.read_in(masked), secret
        assert masked.startswith("Dear Maria,\n") and masked.endswith("\nKind regards")
        assert Masker().mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        '{"user": "maria", "password": "<a \\" b>", "port": 5432}',
        '{\\"clientSecret\\": \\"<abc>\\"}',
        "db:\n  password: <correct horse battery>\n  port: 5432",
        "export PGPASSWORD=<swordfish> && psql",
        "STRIPE_KEY='<abc def>'",
        "AWS_SECRET_ACCESS_KEY = <abcdefgh>",
        "GET /login?token=<abc>&next=home",
        "mysql --password=<tiger> shop",
        "Your PIN is <4821>.",
        "my password is <hunter2> for now",
        "Password\t<swordfish>",
        "Password:\n<swordfish>\nThanks a lot",
        "Mot de passe : <été2027>",
        "Contraseña: <girasol>",
        "Пароль: <ромашка>",
        "パスワード：<さくら123>",  # noqa: RUF001
        "CVV: <123> and so on",
        "https://maria:<p@ss>@example.com/a",
        "curl -H 'Authorization: Basic <bWFyaWE6cHc=>'",
        "Cards <3782 822463 10005>, 2027 <4111-1111-1111-1111>",
        "<GB82 WEST 1234 5698 7654 32> EUR",
        "a\n<-----BEGIN OPENSSH PRIVATE KEY-----\nabc\ncut short>",
    ],
)
def test_just_the_value_is_masked(text):
    first, *rest = text.split("<")
    wanted = first + "".join(MASK + each.partition(">")[2] for each in rest)
    assert Masker().mask(text.replace("<", "").replace(">", "")) == wanted


def test_a_value_between_tags_is_masked():
    assert Masker().mask("<password>a b</password><port>1</port>") == f"<password>{MASK}</password><port>1</port>"


def test_the_lines_of_a_key_are_masked_without_its_first():
    lines = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(48 * 200)).decode(), 64)
    assert set(Masker().mask("\n".join(lines)).splitlines()) == {MASK}


def test_the_owners_values_and_patterns_count_without_the_usual_shapes():
    masker = Masker(["blue (heron)", "", "heron) nest"], [r"EMP-\d+", "x*"], usual=False)
    assert masker.mask("Blue (he\nron) nest, EMP-12, PIN: 1234") == f"{MASK}, {MASK}, PIN: 1234"
    assert masker.spans("a EMP-1EMP-2 b") == [(2, 12)]


def test_a_broken_pattern_is_refused():
    with pytest.raises(ValueError, match="not a regular expression"):
        Masker(patterns=["(open"])


def test_labels_of_secret_fields_are_told_from_others():
    secret = ["Password", "Confirm new password:", "API key", "apiKey", "CVV", "Enter your PIN", "Kennwort", "密码"]
    others = ["", "Keyboard", "Secretary", "Shipping", "Password hint", "Max tokens", "Pin to taskbar", "Passenger"]
    assert [each for each in secret + others if is_secret_label(each)] == secret


@pytest.mark.parametrize(
    "piece",
    ["a", "aB3", "A", "4", "4 ", "4444-", " ", "\n", "/", "/a ", "eyJ", "eyJ-", "sk-", "-SG.", "://a:",
     "://a:b@", "DE00 ", "password", "password:", "password ", 'password:"', "password='a ", "token: a ",
     "pin 1", "pin:", "pin>", "token\t", "bearer ", "-----BEGIN PRIVATE KEY-----", "-----BEGIN ", "密码", "密码:",
     "?token=", "pwd=/"],
)  # fmt: skip
def test_hostile_text_takes_no_more_than_its_share(piece):
    def work(size):
        began = time.process_time()
        Masker(["aaaaaaab"]).mask(piece * (size // len(piece)))
        return time.process_time() - began

    # Ten times the text would be a hundred times the work if each start were tried to the end.
    assert work(100_000) < 30 * work(10_000) + 0.1
