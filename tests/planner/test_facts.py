import pytest

from stepwell_planner.memory.learning import quoted


@pytest.mark.parametrize(
    ("statement", "message", "wanted"),
    [
        ("My team's in Oslo.", 'Note: "my team\u2019s  in Oslo"', "my team\u2019s in Oslo"),
        ("私は東京に住んでいます。", "実は私は東京に住んでいますが", "私は東京に住んでいます"),
        ("My limit is 50", "My limit is 5000", None),
        ("My limit is 5", "My limit is 5,000", None),
        ("I can", "I can't", None),
        ("Oslo", "In Oslo", None),
    ],
)
def test_a_fact_is_whole_words_of_the_message(statement, message, wanted):
    assert quoted(statement, message) == wanted
