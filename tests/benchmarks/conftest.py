import json

import pytest

WORDS = {"Cat": "purr kitten", "Dog": "bark puppy", "Fish": "fin gill"}


@pytest.fixture
def folder(tmp_path):
    rows = [json.dumps({"text": text, "labels": [["Pet", x]]}) for x, text in WORDS.items()]
    for split, copies in (("train", 20), ("valid", 10), ("test", 4)):
        (tmp_path / f"{split}.jsonl").write_text("\n".join(rows * copies))
    return tmp_path
