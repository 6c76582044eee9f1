# For Snakemake 7: runs each job through yawatch's queue.
cluster: "yasub --retries 0 --cores {threads} --label {rule} --output .snakemake/log/yawatch-%j.%t.out"
cluster-status: job-status
cluster-cancel: yacancel
jobs: 100
# A rerun by the queue would take a half-written output for a finished one. Snakemake removes it first.
restart-times: 2
