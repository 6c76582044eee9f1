# For Snakemake 7: runs each job through yawatch's queue.
cluster: "yasub --cores {threads} --label {rule} --output .snakemake/log/yawatch-%j.%t.out"
cluster-status: job-status
cluster-cancel: yacancel
jobs: 100
