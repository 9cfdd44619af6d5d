"""ReFrame's settings inside a job of the workflow, which already holds its allocation."""

import os

site_configuration = {
    "systems": [
        {
            "name": "hopmark",
            "descr": "The allocation that this job has",
            "hostnames": [".*"],
            "partitions": [
                {
                    "name": "here",
                    "scheduler": "local",
                    "launcher": "local",
                    "environs": ["builtin"],
                    # Stated, so that ReFrame neither probes nor writes to the home folder.
                    "processor": {"num_cpus": os.cpu_count()},
                }
            ],
        }
    ],
    # By default ReFrame takes up to 10 s to notice that a case has ended.
    "general": [{"poll_rate_min": 2}],
}
