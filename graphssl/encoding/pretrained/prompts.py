"""The words that a text model expects in front of each text."""

import json
import re

# Of the prompts that a model is saved with, the first of these suits labelling best.
_PURPOSES = ("classification", "clustering", "sts", "query", "document", "passage")
# Some models give their prompt only in their card. They are known by their name, or by the card's own words, which
# also travel with a copy under another name.
_DOCUMENTED = (
    (r"\be5-.*instruct", None, "Instruct: Classify the given text\nQuery: "),
    (r"\be5-(small|base|large)", 'should start with "query: "', "query: "),
    (r"nomic-embed-text", "'classification: the quick brown fox'", "classification: "),
)


def find_prompt(name: str, settings: str, card: str) -> str:
    """A model's prompt, or "" if it takes none.

    Args:
        name: The last part of the model's name or path.
        settings: The text of its `config_sentence_transformers.json`, or "".
        card: The text of its `README.md`, or "".
    """
    saved = json.loads(settings or "{}")
    prompts = {purpose.lower(): prompt for purpose, prompt in (saved.get("prompts") or {}).items()}
    for purpose in ((saved.get("default_prompt_name") or "").lower(), *_PURPOSES):
        if prompts.get(purpose):
            return prompts[purpose]
    for family, words, prompt in _DOCUMENTED:
        if re.search(family, name.lower().replace("_", "-")) or (words and words in card):
            return prompt
    return ""
