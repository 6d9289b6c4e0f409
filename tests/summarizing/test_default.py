"""Which of the default models a text goes to. Scripts stand in for them."""

import pytest
from briefing import Scripted
from judges import word_checker

from sumtk import Summarizer
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.default import PROSE, TALK

NEWS = "The council closed the old bridge on Monday. " + "Inspectors had found deep cracks in two of the piers. " * 4
CHAT = "Ann: Is the budget ready for the board?\nBob: I will send it to you on Friday, with the notes.\n" * 3
FRENCH = (
    "Le conseil municipal a fermé le vieux pont lundi. Les inspecteurs ont trouvé des fissures dans les piliers. "
    "La maire a promis un bac gratuit aux commerçants de la ville. Les travaux doivent finir avant les tempêtes."
)


@pytest.fixture
def opened(monkeypatch):
    found = {}
    really_open = ModelChoice._open

    def open_script(choice):
        if not choice.pretrained:
            return really_open(choice)
        script = found[choice.pretrained] = Scripted()
        script.defaults["beam"] = 4
        return script

    monkeypatch.setattr(ModelChoice, "_open", open_script)
    return found


@pytest.mark.parametrize("method", ["brief", "summarize"])
@pytest.mark.parametrize(("text", "model"), [(NEWS, PROSE), (CHAT, TALK)])
def test_only_the_model_that_suits_the_text_is_loaded(opened, text, model, method):
    summarizer = Summarizer.default()
    summarizer.checker = word_checker()
    getattr(summarizer, method)(text)
    assert list(opened) == [model] and text[:30] in opened[model].texts[0]


def test_another_language_gets_its_own_sentences_and_loads_no_model(opened):
    brief = Summarizer.default().brief(FRENCH, words=25)
    assert all(each.verdict == "quoted" and each.text in FRENCH for each in brief.sentences)
    assert "--endpoint" in brief.notes[0]
    assert Summarizer.default().summarize(FRENCH, max_words=12) in FRENCH and not opened
