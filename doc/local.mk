# The manual is installed with its folders, so that its links keep working.

nobase_dist_doc_DATA = README.md CONTRIBUTING.md doc/install.md doc/tutorial.md doc/report.png \
	doc/examples/average.py doc/examples/halo.c doc/examples/relax.c doc/examples/train.py \
	doc/recipes/checkpoint.md doc/recipes/deadlock.md doc/recipes/get-told.md doc/recipes/healthy-job.md \
	doc/recipes/missed-hang.md doc/recipes/python.md doc/recipes/sbatch.md doc/recipes/site.md \
	doc/recipes/stuck-now.md doc/recipes/sweep.md doc/recipes/workflows.md doc/reference/cloud.md \
	doc/reference/configuration.md doc/reference/glossary.md doc/reference/launchers.md doc/reference/nodes.md \
	doc/reference/pool.md doc/reference/python.md doc/reference/queue-slurm.md doc/reference/queue.md \
	doc/reference/reports.md doc/reference/side-effects.md doc/reference/signatures.md doc/reference/site.md \
	doc/reference/tracing.md doc/reference/verdicts.md doc/reference/yascheduler.md \
	doc/maintainers/architecture.md doc/maintainers/figures.md doc/maintainers/formats.md \
	doc/maintainers/providers.md doc/maintainers/queue-files.md doc/maintainers/rules.md

dist_man_MANS = doc/man/yacancel.1 doc/man/yactl.1 doc/man/yahistory.1 doc/man/yanodes.1 doc/man/yaqueued.1 \
	doc/man/yareport.1 doc/man/yasetnode.1 doc/man/yastatus.1 doc/man/yasub.1 doc/man/yasubmit.1 doc/man/yawatch.1

EXTRA_DIST += doc/examples/demo tests/programs/check-links.py tests/programs/run-page.py
