import unittest

from pages import page, page_count


class Pages(unittest.TestCase):
    def test_full_pages(self):
        self.assertEqual(page("abcd", 2, 2), "cd")

    def test_an_empty_list_has_one_page(self):
        self.assertEqual(page_count([], 10), 1)
