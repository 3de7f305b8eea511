import gpuscope

for now in gpuscope.watch(seconds=1):
    tensor, cuda = now.activity.tensor, now.activity.cuda_cores
    print(now.why_no_activity or f"tensor cores {tensor:4.0%}   CUDA cores {cuda:4.0%}", flush=True)
