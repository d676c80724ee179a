"""`pforge review`: judges whether a change is honest work, whatever the tests say. Start at `rules.py`.

It is not called `review`, since `pforge.review` is a public function.
"""
