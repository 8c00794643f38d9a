"""The workbench, which takes an operator from an empty folder to a page that can be handed in.

starter.py writes a new operator, and clangd.py what an editor needs. For a test, golden.py reads
the author's reference, cases.py lists the cases, and values.py fills their inputs. testing.py runs
them into the Results of results.py, which report.py turns into a page.
"""
