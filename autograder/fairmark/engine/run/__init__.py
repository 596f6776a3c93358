"""The run: real pytest beside the student's real code, inside the sandbox.

Nothing here is trusted. `messages` has all that goes in and comes out. The audit borrows `session`
and `modules` to collect the same tests in the trusted process.
"""
