# For Snakemake 8 and later, with snakemake-executor-plugin-cluster-generic: runs each job through yawatch's queue.
executor: cluster-generic
cluster-generic-submit-cmd: "yasub --retries 0 --cores {threads} --label {rule} --output .snakemake/log/yawatch-%j.%t.out"
cluster-generic-status-cmd: job-status
cluster-generic-cancel-cmd: yacancel
jobs: 100
# A rerun by the queue would take a half-written output for a finished one. Snakemake removes it first.
retries: 2
