from itertools import product

import pyarrow as pa
import pytest

from graphssl import TableEncoder
from graphssl.encoding.pretrained.text_model import TextModel, default_for

ENGLISH = [
    f"{start} {thing}"
    for start, thing in product(
        ["Where is my", "Please cancel the", "I never got the", "Thanks for the"], ["order", "card", "refund", "parcel"]
    )
]
GERMAN = ["Wo bleibt meine Lieferung", "Bitte die Bestellung stornieren", "Die Rechnung ist falsch", "Karte gesperrt"]


@pytest.mark.parametrize(
    "texts",
    [
        ENGLISH,
        ["steel hex bolt", "USB cable 2m", "LED desk lamp", "garden hose", "wireless mouse", "café table"],
        [f"AX-{number * 7919} {number}mm" for number in range(20)],
        [*ENGLISH, GERMAN[0]],
    ],
)
def test_english_is_recognised_in_short_texts_and_beside_a_stray_one(texts):
    assert default_for(pa.array(texts)) == "intfloat/e5-small-v2"


@pytest.mark.parametrize(
    "texts",
    [
        GERMAN,
        [text.upper() for text in GERMAN],
        ["di mana paket saya", "tolong batalkan pesanan", "kartu saya hilang"],
        ["Где моя посылка", "Отмените заказ"],
        ["我的包裹在哪里", "请取消订单"],
        ["أين طلبي", "أريد إلغاء الطلب"],
        ["ᐃᓄᒃᑎᑐᑦ ᐅᖃᐅᓯᖅ", "ᓇᑯᕐᒦᒃ ᐊᒻᒪᓗ", "ᖃᓄᐃᑉᐱᑦ ᐅᓪᓗᒥ"],
        ENGLISH + GERMAN,
    ],
)
def test_other_languages_scripts_and_mixtures_are_not_english(texts):
    assert "multilingual" in default_for(pa.array(texts))


def test_a_language_that_no_default_model_knows_gets_the_words_alone(monkeypatch):
    monkeypatch.delenv("GRAPHSSL_TEXT_MODEL")
    monkeypatch.setattr(TextModel, "is_installed", classmethod(lambda _: True))
    texts = [f"என் பார்சல் எங்கே இருக்கிறது {number}" for number in range(60)]
    [note] = TableEncoder(text=[0]).fit(texts).notes_
    assert note == "Used as text, by its words alone, since no default model knows its language: text."
