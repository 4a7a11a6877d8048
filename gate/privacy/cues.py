"""What the words around a number say that it is. Digits alone cannot tell a telephone from an order."""

import re

_REACH = 60
_REFERENCES = (
    "order|invoice|tracking|ticket|case|reference|ref|confirmation|booking|reservation|transaction|item|product|sku"
    "|serial|shipment|parcel|package|rma|receipt|return|refund|part|model|isbn|ean|upc|po|version|build|release|run"
    "|job|request|commit|sha|digest|section|firmware|flight|timestamp"
)
_REFERENCE = re.compile(
    rf"""(?: (?<![a-z])(?:{_REFERENCES})s?
             (?: [ _-]?(?:numbers?|num|no\.?|nr\.?|ids?|code|ref|reference|\#)(?:[ ](?:is|was|are))?[\s"'*`:=\#(\[]{{0,8}}
               | [ *`\#-]{{1,4}} | "[ ]?:[ ]?"? )
           | (?<![a-z])(?<!your[ ])(?<!the[ ])(?<!my[ ])(?<!for[ ])(?:{_REFERENCES})[*]{{0,2}}[:=][ *`\#]{{0,4}}
         )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_CURRENCIES = r"[$£€¥₹]|(?<![a-z])(?:usd|gbp|eur|chf|jpy|cad|aud|inr|sek|nok|dkk|kr)(?![a-z])"
_MONEY_BEFORE = re.compile(
    rf"(?:{_CURRENCIES}|(?<![a-z])(?:amount|balance|price|total|cost|salary|income|worth|value)(?: (?:is|of|was))?)"
    r"[\"' :=+-]{0,4}\Z",
    re.IGNORECASE,
)
_UNIT_AFTER = re.compile(
    rf" ?(?:%|(?:{_CURRENCIES})(?! ?\d)|(?:dollars|pounds|euros|yen|percent|tokens|bytes|shares|units|miles)\b)",
    re.IGNORECASE,
)


class Cue:
    """Words that name a kind of identifier, shortly before a number and with no other number between."""

    def __init__(self, words: str) -> None:
        self._pattern = re.compile(
            rf"(?:(?<![a-z])|(?-i:(?=[A-Z])))(?:{words})(?![a-z])(?:[^\d.!]|(?<=no|el)\.){{0,36}}\Z", re.IGNORECASE
        )

    def precedes(self, text: str, start: int) -> bool:
        return bool(self._pattern.search(text, max(0, start - _REACH), start))


PHONE = Cue(
    r"(?:tele|cell)?phone(?:s|d|number)?|tel|mobile|cell|fax|whatsapp|sms|landline|dial|msisdn"
    r"|(?:call|ring|text|reach|contact)(?:ed|ing)?(?: \w+){0,3}? (?:on|at)|(?:call|text)(?: me| us)?(?=[ :]{1,2}\Z)"
    r"|(?:my|his|her|their|contact|callback|home|work)[ _]number"
)
CARD = Cue(r"(?<!gift )(?<!gift_)card(?:s|number)?|visa|mastercard|amex|maestro|cc|pan")
IBAN = Cue("iban")
SSN = Cue(r"ssn|social[ _]security|itin|taxpayer|tax[ _]id")
NINO = Cue(r"national[ _]insurance|ni|nino")
NHS = Cue("nhs")
PASSPORT = Cue("passport")
LICENCE = Cue(r"driv(?:er['’]?s?|ing)[ _]licen[cs]e|licen[cs]e[ _](?:number|no)|dvla")
BANK = Cue(r"(?:bank|checking|savings)[ _]account|routing|sort[ _]code")
IP = Cue(r"ip|ipv[46]")


def is_reference(text: str, start: int) -> bool:
    """Whether the number at `start` is labelled as an order, a ticket, a version or the like."""
    return bool(_REFERENCE.search(text, max(0, start - _REACH), start))


def is_amount(text: str, start: int, end: int) -> bool:
    return bool(_UNIT_AFTER.match(text, end) or _MONEY_BEFORE.search(text, max(0, start - 20), start))


def is_explained(text: str, start: int, end: int) -> bool:
    """Whether the text itself says that this number is not personal."""
    return is_amount(text, start, end) or is_reference(text, start)
