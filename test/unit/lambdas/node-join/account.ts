// Instances and their Nodes in memory.
import { EC2Client } from '@aws-sdk/client-ec2';
import { nodeJoin } from '../../../../lambdas/node-join/reaction.ts';
import { nodeJoinSettings } from '../../../../shared/config/node-join.ts';
import { silentLog } from '../../../../shared/log.ts';
import { failure, inMemory, pageOf } from '../in-memory.ts';

export const MINUTE = 60_000;

export function account() {
  const it = {
    now: Date.UTC(2030, 0, 2, 12),
    instances: new Map(),
    /** What EC2 makes of a wildcard after the minute. */
    minuteWildcard: 'matches' as 'matches' | 'matches nothing' | 'is refused',
    /** How many instances EC2 has sent. */
    described: 0,
    /** How many of the next tokens EC2 refuses. */
    expiredTokens: 0,
    items: new Map(),
    calls: [],
    afterCall: (_name) => {},
    count: (kind) => [...it.items.values()].filter(({ pk }) => pk === `node-join#${kind}`).length,
    launch: (count, ago = 0, cluster = 'prod') =>
      Array.from({ length: count }, () => {
        const InstanceId = `i-${it.instances.size.toString(16).padStart(17, '0')}`;
        const Tags = [{ Key: 'eks:cluster-name', Value: cluster }];
        const LaunchTime = new Date(it.now - ago);
        it.instances.set(InstanceId, { InstanceId, Tags, LaunchTime, State: { Name: 'running' }, ClientToken: 't' });
        return InstanceId;
      }),
    async look(hints = [{ kind: 'sweep' }], stop = new AbortController().signal) {
      const run = { now: it.now, stop, log: silentLog };
      return reaction.apply(reaction.plan(await reaction.observe(hints, run)), run);
    },
    /** A sweep and every look that it asks for at once. Returns how many there were. */
    async sweepThrough(stopOf = () => undefined) {
      let looks = 0;
      for (let hints = [{ kind: 'sweep' }]; hints.length > 0; looks++) {
        if (looks > 200) throw new Error('The looks get no further');
        const { later } = await it.look(hints, stopOf());
        hints = later.filter(({ delaySeconds }) => delaySeconds === 0).map(({ hint }) => hint);
      }
      return looks;
    },
  };

  function passes({ InstanceId, LaunchTime }, { Name, Values }) {
    if (Name === 'instance-id') return Values.includes(InstanceId);
    const byDay = Values.every((value) => value.endsWith('T*'));
    if (!byDay && it.minuteWildcard === 'is refused') throw failure('InvalidParameterValue');
    const time = LaunchTime.toISOString();
    return (byDay || it.minuteWildcard === 'matches') && Values.some((value) => time.startsWith(value.slice(0, -1)));
  }

  const { client, table } = inMemory(it, {
    DescribeInstances({ Filters, MaxResults, NextToken: token }) {
      if (token && it.expiredTokens > 0) {
        it.expiredTokens--;
        throw failure('InvalidPaginationToken');
      }
      const found = [...it.instances.values()].filter((one) => Filters.every((filter) => passes(one, filter)));
      const [Instances, NextToken] = pageOf(found, MaxResults, token);
      it.described += Instances.length;
      return { Reservations: [{ Instances }], NextToken };
    },
    DescribeInstanceAttribute: () => ({}),
  });
  const kube = {
    /** Every instance has a Ready Node. */
    async get({ name }, schema) {
      await it.afterCall('GetNode');
      return schema.parse({
        metadata: { name, creationTimestamp: it.instances.get(name).LaunchTime.toISOString() },
        spec: { providerID: `aws:///a/${name}` },
        status: { conditions: [{ type: 'Ready', status: 'True' }] },
      });
    },
  };
  const place = { cluster: 'prod', partition: 'aws', account: '111122223333', region: 'eu-west-1' };
  const reaction = nodeJoin({ place, settings: nodeJoinSettings.parse({}), table, kube, ec2: client(new EC2Client()) });
  return it;
}
