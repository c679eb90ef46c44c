from pages import page, page_count

assert [page_count(range(length), 3) for length in (0, 1, 3, 4, 6, 7)] == [1, 1, 1, 2, 2, 3]
assert page("abcde", 2, 3) == "e"
