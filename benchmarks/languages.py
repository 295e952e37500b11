"""The default text model in several languages, beside the English model and the words alone.

The data folder holds the files LANGUAGE.test.conll of xSID 0.7.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.common import argument_parser, print_table
from benchmarks.text_and_images import automatic, random_splits
from graphssl.encoding.pretrained.text_model import DEFAULT_TEXT_MODEL, MULTILINGUAL_TEXT_MODEL, default_for

LANGUAGES = {"en": "English", "de": "German", "tr": "Turkish", "ar": "Arabic", "zh": "Chinese", "kk": "Kazakh"}
MODELS = {"Words alone": None, "English model": DEFAULT_TEXT_MODEL, "Multilingual model": MULTILINGUAL_TEXT_MODEL}


def read(folder, language):
    """The distinct requests of the intents that have at least ten."""
    content = Path(folder, f"{language}.test.conll").read_text("utf-8")
    table = pd.DataFrame({key: re.findall(rf"^# {key} ?[=:] (.*)", content, re.M) for key in ("text", "intent")})
    return table.drop_duplicates("text").groupby("intent").filter(lambda rows: len(rows) >= 10)


def measure(table):
    truth = table.intent.to_numpy(dtype=object)
    row = [len(table), len(set(truth))]
    for model in MODELS.values():
        label_all, draws = automatic(table.text, text_model=model), random_splits(truth, 2, 5)
        right = [np.mean((label_all(np.where(given, truth, None)) == truth)[scored]) for given, scored in draws]
        row.append(f"{100 * np.mean(right):.1f}")
    default = default_for(pa.array(table.text.tolist()))
    return [*row, next(title for title, model in MODELS.items() if model == default)]


if __name__ == "__main__":
    folder = argument_parser(__doc__).parse_args().data
    print("Accuracy in percent with two labels a class, as the mean of five draws.\n")
    rows = [[name, *measure(read(folder, language))] for language, name in LANGUAGES.items()]
    print_table(["Language", "Texts", "Classes", *MODELS, "The default"], rows)
