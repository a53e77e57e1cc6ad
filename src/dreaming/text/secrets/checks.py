"""The checks that a rule in `data/secrets.toml` can name. Each takes a match, and returns whether to redact it."""

from collections.abc import Callable

from dreaming.text.secrets import named, personal, unnamed, values

CHECKS: dict[str, Callable[[values.Match], bool]] = {
    "literal": values.is_literal,
    "password_like": values.is_password_like,
    "secret_argument": values.is_secret_argument,
    "login_pair": values.is_login_pair,
    "cookies": values.has_a_literal_cookie,
    "exported_cookie": values.is_exported_cookie,
    "named": named.is_named_secret,
    "named_in_code": named.is_named_in_code,
    "named_loosely": named.is_named_loosely,
    "named_phrase": named.is_named_phrase,
    "phrase": named.is_phrase,
    "told": named.is_told,
    "beside_a_user": named.is_beside_a_user,
    "random_base64": unnamed.is_random_base64,
    "random": unnamed.is_random_string,
    "stray_password": unnamed.is_stray_password,
    "uuid": unnamed.is_secret_uuid,
    "grouped_code": unnamed.is_grouped_code,
    "card": personal.is_card_number,
    "mailbox": personal.is_mailbox,
    "phone": personal.is_phone_number,
}
