"""Write labelled rows for masking.py: python benchmarks/masking_rows.py SEED > ROWS.jsonl

Faker supplies the values, from many countries. It fills in what the public sample has few or none of: IP addresses,
e-mail addresses, and the wording of chats, tool results and advisers' notes. One row in ten is in lower case.
"""

import json
import re
import sys

from faker import Faker

ROWS = 400
LOCALES = (
    "en_US", "en_US", "en_GB", "en_GB", "en_IN", "en_NG", "de_DE", "fr_FR", "es_MX", "it_IT", "pt_BR", "nl_NL", "sv_SE",
    "da_DK", "fi_FI", "pl_PL", "cs_CZ", "hr_HR", "hu_HU", "tr_TR",
)  # fmt: skip
VALUES = {
    "name": ("PERSON", lambda fake: f"{fake.first_name()} {fake.last_name()}"),
    "first": ("PERSON", lambda fake: fake.first_name()),
    "last": ("PERSON", lambda fake: fake.last_name()),
    "email": ("EMAIL_ADDRESS", lambda fake: fake.email(safe=False)),
    "phone": ("PHONE_NUMBER", lambda fake: fake.phone_number()),
    "card": ("CREDIT_CARD", lambda fake: fake.credit_card_number()),
    "iban": ("IBAN_CODE", lambda fake: fake.iban()),
    "ip": ("IP_ADDRESS", lambda fake: fake.ipv4() if fake.boolean(70) else fake.ipv6()),
    "address": ("STREET_ADDRESS", lambda fake: fake.address()),
}
TEMPLATES = (
    "Hi, this is {name}. Order 48213377 has not arrived, and you can reach me on {phone}.",
    "Thanks, {first}! I will refund {card} with $129.99 within 5 working days.",
    "Met {name}, aged 58, on 3 March. She earns £62,000 and could bear a 15% fall.",
    "Mr {last} wants the income paid to {iban} from April.",
    '<"name": "{name}", "email": "{email}", "last_seen_from": "{ip}", "balance": 1250000>',
    '<"user": "{first}", "contact": [<"kind": "work", "value": "{phone}">]>',
    "We blocked a sign-in from {ip}. If that was you, write to {email}.",
    "Please deliver it to {address} and not to the office.",
    "Kind regards,\n{name}\nSenior adviser\n{phone}\n{email}",
    "Why was {card} declined? It worked yesterday.",
    "The patient, {name}, takes 20 mg daily. Her daughter {first} manages the doses.",
    "{first}: did the transfer to {iban} go through?\n{first}: not yet",
    "Account holder: {name}\nCard: {card}\nIBAN: {iban}",
    "{name}\n{address}",
    "I spoke with {first} last week and was promised a call back.",
    "Requests from {ip} keep timing out since the update.",
    "{phone} is the best number after six.",
    "The policy covers {first}, {first} and {first} until 2031.",
    "{last} declined the offer, so the file was passed to {name}.",
    "My details: {email}; {phone}; {address}",
)


def row(number, template, fake):
    text, spans = "", []
    for index, part in enumerate(re.split(r"\{(\w+)\}", template)):
        if index % 2:
            kind, make = VALUES[part]
            value = make(fake)
            spans.append({"start": len(text), "end": len(text) + len(value), "type": kind})
            text += value
        else:
            text += part.replace("<", "{").replace(">", "}")
    lower = fake.boolean(10) and len(text.lower()) == len(text)
    return {"text": text.lower() if lower else text, "spans": spans, "group": str(number)}


def main():
    Faker.seed(int(sys.argv[1]))
    fakers = [Faker(locale) for locale in LOCALES]
    for number in range(ROWS):
        turn, template = divmod(number, len(TEMPLATES))
        print(json.dumps(row(number, TEMPLATES[template], fakers[turn % len(fakers)])))


if __name__ == "__main__":
    main()
