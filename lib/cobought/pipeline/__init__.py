"""What all jobs share: the job interface, the runner, common options and the result."""
