from cobought._execution.cogroup import CoGroup, Tag

REQUESTS = Tag[int]("requests")
RESPONSES = Tag[int]("responses")


def test_get_blocks_separates_tags_and_keeps_arrival_order():
    group = CoGroup([REQUESTS.wrap(3), RESPONSES.wrap(2), REQUESTS.wrap(1)])
    assert group.get_blocks(REQUESTS) == [3, 1]
    assert group.get_blocks(RESPONSES) == [2]


def test_get_blocks_returns_empty_list_for_absent_tag():
    assert CoGroup([REQUESTS.wrap(1)]).get_blocks(RESPONSES) == []
