import { at, type Data, listAt, mapAt, textAt } from '../../lib/data.ts';
import { type Fault, fault } from '../finding.ts';
import { exactlyOne, isSet, notBoth, type TypeRule } from './common.ts';

const POD = ['template', 'spec'];

function* longLived(spec: Data): Iterable<Fault> {
  if (/^(Never|OnFailure)$/.test(textAt(spec, ...POD, 'restartPolicy'))) {
    yield fault([...POD, 'restartPolicy'], 'is not Always', 'remove it');
  }
  if (isSet(spec, ...POD, 'activeDeadlineSeconds')) {
    yield fault([...POD, 'activeDeadlineSeconds'], 'is for Jobs and Pods only', 'remove it');
  }
}

function* deployment(spec: Data): Iterable<Fault> {
  yield* longLived(spec);
  if (Number(spec.progressDeadlineSeconds ?? 600) <= Number(spec.minReadySeconds ?? 0)) {
    yield fault(['progressDeadlineSeconds'], 'is not more than minReadySeconds', 'raise it', 'amount');
  }
}

function* job(spec: Data): Iterable<Fault> {
  if (isSet(spec, ...POD) && /^(Always)?$/.test(textAt(spec, ...POD, 'restartPolicy'))) {
    yield fault(POD, 'needs a restartPolicy of Never or OnFailure', 'set one');
  }
}

function* strategy(value: Data): Iterable<Fault> {
  if (/^(Recreate|OnDelete)$/.test(textAt(value, 'type')) && isSet(value, 'rollingUpdate')) {
    yield fault(['rollingUpdate'], `is set beside type: ${value.type}`, 'remove it');
  }
}

function* percentages(value: Data, ...keys: string[]): Iterable<Fault> {
  for (const key of keys) {
    if (Number(/^(\d+)%$/.exec(textAt(value, key))?.[1]) > 100)
      yield fault([key], 'is more than 100%', 'lower it', 'amount');
  }
}

function* rollingUpdate(value: Data): Iterable<Fault> {
  yield* percentages(value, 'maxUnavailable');
  if (['maxSurge', 'maxUnavailable'].every((key) => /^0+%?$/.test(textAt(value, key)))) {
    yield fault([], 'has 0 for both maxSurge and maxUnavailable', 'raise one', 'amount');
  }
}

function* autoscaler(spec: Data): Iterable<Fault> {
  if (Number(spec.minReplicas) > Number(spec.maxReplicas)) {
    yield fault(['minReplicas'], 'is more than maxReplicas', 'raise maxReplicas with it', 'amount');
  }
  // Some clusters scale to zero, but only on a metric that is there without Pods.
  const canWake = listAt(spec, 'metrics').some((each) => /^(Object|External)$/.test(textAt(each, 'type')));
  if (spec.minReplicas === 0 && !canWake) yield fault(['minReplicas'], 'is less than 1', 'raise it', 'amount');
}

function* metric(value: Data): Iterable<Fault> {
  const key = textAt(value, 'type').replace(/^./, (first) => first.toLowerCase());
  const isKnown = /^(resource|containerResource|pods|object|external)$/.test(key);
  if (isKnown && !isSet(value, key)) yield fault([], `lacks ${key}, which its type names`, 'add it');
}

export const CONTROLLER_RULES: Record<string, TypeRule> = {
  DeploymentSpec: deployment,
  StatefulSetSpec: longLived,
  DaemonSetSpec: longLived,
  ReplicaSetSpec: longLived,
  JobSpec: job,
  DeploymentStrategy: strategy,
  StatefulSetUpdateStrategy: strategy,
  RollingUpdateDeployment: rollingUpdate,
  HorizontalPodAutoscalerSpec: autoscaler,
  MetricSpec: metric,
  ResourceMetricSource: (value) =>
    at(value, 'target') ? exactlyOne('averageUtilization', 'averageValue')(mapAt(value, 'target')) : [],
  PodDisruptionBudgetSpec: (spec) => [
    ...notBoth('minAvailable', 'maxUnavailable')(spec),
    ...percentages(spec, 'minAvailable', 'maxUnavailable'),
  ],
};
