/** The status that a kubelet reports. `waiting` is `{ reason, message }`, and `unready` a message. */
export function podStatus(pod, { waiting, unready, exitCode }) {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const startedAt = pod.status.startTime ?? now;
  const ended = (code) => ({ terminated: { exitCode: code, reason: code ? 'Error' : 'Completed', startedAt } });
  let [phase, state] = ['Running', { running: { startedAt } }];
  if (waiting) [phase, state] = ['Pending', { waiting }];
  else if (exitCode !== undefined) [phase, state] = [exitCode ? 'Failed' : 'Succeeded', ended(exitCode)];
  const ready = phase === 'Running' && !unready;

  const statusOf = ({ name, image }, itsState) => {
    const { restartCount = 0, lastState } = pod.status.containerStatuses?.find((each) => each.name === name) ?? {};
    return {
      name,
      image,
      imageID: '',
      ready,
      started: Boolean(itsState.running),
      state: itsState,
      restartCount,
      lastState,
    };
  };
  const condition = (type, holds, message) => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: now,
    message,
  });
  return {
    phase,
    startTime: startedAt,
    conditions: [
      condition('PodScheduled', true),
      condition('ContainersReady', ready),
      condition('Ready', ready, waiting ? `${waiting.reason}: ${waiting.message}` : unready),
    ],
    containerStatuses: pod.spec.containers.map((container) => statusOf(container, state)),
    initContainerStatuses: pod.spec.initContainers?.map((container) =>
      statusOf(container, waiting || container.restartPolicy === 'Always' ? state : ended(0)),
    ),
  };
}
