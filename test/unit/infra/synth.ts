import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { EksReflex } from '../../../infra/eks-reflex.ts';
import { newApp } from './new-app.ts';

export const NETWORK = {
  vpcId: 'vpc-0a1b2c3d',
  subnetIds: ['subnet-0a1b2c3d', 'subnet-0a1b2c3e'],
  clusterSecurityGroupId: 'sg-0a1b2c3d',
};

/** `props` may be a function of the stack, for props that are constructs. */
export function synth(props = {}, env = undefined) {
  const app = newApp();
  const stack = new Stack(app, 'Test', { env });
  const reflex = new EksReflex(stack, 'Reflex', {
    cluster: 'prod',
    ...(typeof props === 'function' ? props(stack) : props),
  });
  return {
    app,
    stack,
    reflex,
    get template() {
      return Template.fromStack(stack);
    },
  };
}

export const EVERYTHING = {
  network: NETWORK,
  dashboard: true,
  alerts: { email: 'a@example.com', chat: {}, pager: { urlFromSecret: 'ops/pagerduty' } },
  nodeJoin: { readJournal: true },
  secrets: { allowRestart: true, watch: true, mirrorFrom: 'kube-system' },
};
