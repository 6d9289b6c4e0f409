import runpy

import places

count_faults = runpy.run_path(str(places.ROOT / "recipes/reuters/count_faults.py"))["count_faults"]


def test_the_count_of_invented_brackets_and_doubled_words():
    source = "Kelmuir Corp <KLM> set a 3.3 pct dividend."
    expected = {
        "Kelmuir <klm> sets 3.3 pct dividend": (0, 0),
        "Kelmuir <Kelmuir> sets dividend": (1, 0),
        "Kelmuir <KLM sets dividend": (1, 0),
        "Kelmuir (Corp) to Dividend dividend": (1, 1),
    }
    assert {headline: count_faults([headline], [source]) for headline in expected} == expected
