evictionHard: {nodefs.available: 100Mi, memory.available: 20Mi}
evictionSoft: {memory.available: 250Mi, pid.available: 700}
evictionSoftGracePeriod: {memory.available: 1ms, pid.available: 1h}
evictionMaxPodGracePeriod: -1
evictionPressureTransitionPeriod: 1h
quotas: [{user: 1000, pods: 5, memory: 1Gi}, {namespace: ci, pods: 5, hostPorts: 5}]
quotaReservationPeriod: 1h
reserveSize: 0
