import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { EksAddons } from '../../../../infra/addons/eks-addons.ts';
import { newApp } from '../new-app.ts';

export const KEY = 'arn:aws:kms:us-east-1:123456789012:key/11111111-2222-3333-4444-555555555555';
export const OIDC_PROVIDER = 'arn:aws:iam::123456789012:oidc-provider/oidc.eks.us-east-1.amazonaws.com/id/ABC';

export function everyOption(zone = 'Z0OWN') {
  return {
    podIdentityAgent: true,
    metricsServer: {},
    externalDns: { hostedZoneIds: zone, ownerId: 'blue', policy: 'sync', version: 'v0.20.0-eksbuild.1' },
    ebsCsi: { kmsKeyArn: KEY, storageClass: { default: true, tags: { team: 'shop' } } },
    externalSecrets: { secrets: 'eso/*', parameters: '/eso/', kmsKeyArns: KEY, allowNamespaces: 'shop' },
    secretsStoreCsi: {
      syncSecrets: true,
      serviceAccounts: [
        { namespace: 'shop', name: 'cart', secrets: 'cart/', parameters: '/cart/*' },
        { namespace: 'shop', name: 'till', secrets: 'till' },
      ],
    },
  };
}

export function synthAddons(props) {
  const app = newApp();
  const stack = new Stack(app, 'Test');
  const addons = new EksAddons(stack, 'Addons', { cluster: 'prod', ...props });
  return { app, stack, addons, template: Template.fromStack(stack) };
}
