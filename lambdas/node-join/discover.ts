// Finds the launches that are not being followed yet.
import pMap from 'p-map';
import { clustersOf, describeInstances, groupOf, type Instance, tagOf } from '../../shared/aws/instances.ts';
import { describeCluster } from '../../shared/kube/eks.ts';
import { attempt, ifKnown } from '../../shared/read.ts';
import type { Run } from '../../shared/runner/reaction.ts';
import type { Context } from './context.ts';
import type { Gatherer } from './diagnosis/gather.ts';
import { type InstanceSnapshot, snapshotOf, userDataKey } from './diagnosis/snapshot.ts';
import { endingOf, isUp } from './endings.ts';
import type { InstanceHint } from './hints.ts';
import { type Launch, type Progress, settledAmong, settledKey } from './launches.ts';
import { MAX_LAUNCHES } from './limits.ts';
import { searchLaunches } from './search.ts';

export type Discovery = {
  /** To be recorded. */
  found: Launch[];
  /** A sweep should go on at once: there is more to read, or to record, than one run does. */
  unfinished: boolean;
  /** How many launches a sweep met, followed or not, if that is over the limit. */
  tooMany?: number;
  /** What EC2 now says of launches that are already followed. */
  described: Map<string, InstanceSnapshot>;
  /** EC2 does not know them yet, or they may be about to get their tags. */
  unclear: InstanceHint[];
  /** What the sweep is to store once `found` is recorded, if anything. */
  progress?: Progress;
};

type Request = { hints: InstanceHint[]; sweep: boolean; followed: Map<string, Launch> } & Pick<Run, 'now' | 'stop'>;

const IGNORE_TAG = 'eks-reflex/ignore-join';
// EC2's listings and tags lag, so each sweep reads again what the last ones have read.
const OVERLAP_MS = 5 * 60_000;
const MARK_EVERY_MS = 2 * 60_000;
// Older launches are history: the first sweep leaves them alone, and none goes back further after an outage.
const FIRST_SEARCH_MS = 15 * 60_000;
const LONGEST_SEARCH_MS = 24 * 3_600_000;
const MAX_FOUND = 1000;
const MAX_REMEMBERED = 2000;

export async function discover(context: Context, gatherer: Gatherer, request: Request): Promise<Discovery> {
  const { ec2, launches, place, waits } = context;
  const { hints, sweep, followed, now, stop } = request;
  const stored = sweep || hints.length > 0 ? (await launches.progress.get('sweep'))?.value : undefined;
  const mark = sweep ? stored?.searchedUntil : undefined;
  const from = mark === undefined ? now - FIRST_SEARCH_MS : Math.max(mark - OVERLAP_MS, now - LONGEST_SEARCH_MS);
  const leftWarmPool = new Set(hints.filter((hint) => hint.leftWarmPool).map(({ id }) => id));
  const unexplained = new Map(hints.map((hint) => [hint.id, hint]));
  const described = new Map<string, InstanceSnapshot>();
  const candidates = new Map<string, Launch>();

  const visit = (instance: Instance): void => {
    const id = instance.InstanceId;
    const snapshot = snapshotOf(instance, followed.get(id)?.instance);
    const clusters = clustersOf(instance);
    if (clusters.length > 0 || followed.has(id) || !isUp(snapshot)) unexplained.delete(id);
    if (followed.has(id)) described.set(id, snapshot);
    else if (clusters.length === 0 || clusters.includes(place.cluster)) {
      const since = leftWarmPool.has(id) ? now : snapshot.launchedAt;
      if (since >= from && isWorthFollowing(instance, snapshot)) {
        const nextLookAt = isUp(snapshot) ? since + waits.firstLook : now;
        const untagged = clusters.length === 0 || undefined;
        const recipe = recipeOf(instance, snapshot);
        candidates.set(id, { instance: snapshot, group: groupOf(instance), recipe, untagged, since, nextLookAt });
      }
    }
  };
  for (const instance of (await describeInstances(ec2, [...unexplained.keys()])).values()) visit(instance);
  const searched = sweep
    ? await searchLaunches(context, { from, to: now, begun: stored?.begun, stop, visit })
    : undefined;

  const nodes = await withoutStrangers(context, gatherer, [...candidates.values()]);
  const keyOf = ({ instance, since }: Launch): string => settledKey({ id: instance.id, launchedAt: since });
  const settled = await settledAmong(launches, nodes.map(keyOf));
  const fresh = nodes.filter((launch) => !settled.has(keyOf(launch)));
  for (const { instance } of nodes) unexplained.delete(instance.id);

  // Only a sweep that has searched to the end knows how many there are, so the rest go by the last one's word.
  const count = followed.size + fresh.length;
  const full = (sweep && count > MAX_LAUNCHES) || (searched?.outcome !== 'done' && stored?.full === true);
  const room = sweep ? Math.max(MAX_LAUNCHES - followed.size, 0) : full ? 0 : MAX_FOUND;
  const found = await withUserData(context, gatherer, fresh.slice(0, Math.min(room, MAX_FOUND)), stop);
  const discovery = { found, described, unclear: [...unexplained.values()] };
  if (!searched) return { ...discovery, unfinished: false };

  // The mark and the listing wait for those that are left out, so that a later sweep finds them.
  const leftOut = found.length < fresh.length;
  const searchedUntil = Math.max(leftOut ? from : searched.until, mark ?? from + OVERLAP_MS);
  const begun = leftOut ? stored?.begun : searched.begun;
  const isNews =
    full !== stored?.full ||
    begun?.nextToken !== stored.begun?.nextToken ||
    searchedUntil - stored.searchedUntil >= MARK_EVERY_MS;
  return {
    ...discovery,
    unfinished: (leftOut || searched.outcome === 'cut-short') && found.length < room,
    tooMany: full ? Math.max(count, MAX_LAUNCHES + 1) : undefined,
    progress: isNews ? { searchedUntil, full, begun } : undefined,
  };
}

/** One that is gone before it was seen may well have joined, unless EC2 says that it never started. */
function isWorthFollowing(instance: Instance, snapshot: InstanceSnapshot): boolean {
  return tagOf(instance, IGNORE_TAG) === undefined && (isUp(snapshot) || endingOf(snapshot) === 'launch-failed');
}

/** A group's template, or else the token of the RunInstances call. */
function recipeOf({ ClientToken }: Instance, snapshot: InstanceSnapshot): string {
  const key = userDataKey(snapshot);
  return key === snapshot.id && ClientToken ? `${ClientToken}@${Math.floor(snapshot.launchedAt / 60_000)}` : key;
}

/** An instance with no cluster tag is a node only if it is in the cluster's VPC and its user data names the cluster. */
async function withoutStrangers(context: Context, gatherer: Gatherer, launches: Launch[]): Promise<Launch[]> {
  const { eks, place, memory } = context;
  const tagged = launches.filter(({ untagged }) => !untagged);
  const untagged = launches.filter(({ untagged, instance }) => untagged && instance.instanceProfileArn);
  if (untagged.length === 0) return tagged;
  memory.clusterVpcId ??= ifKnown(
    await attempt('eks:DescribeCluster', () => describeCluster(eks, place.cluster)),
  )?.resourcesVpcConfig?.vpcId;
  const nearby = untagged.filter(({ instance }) => instance.vpcId === memory.clusterVpcId);
  const read = await withUserData(context, gatherer, nearby);
  return [...tagged, ...read.filter(({ instance }) => instance.userData?.clusterName === place.cluster)];
}

/** One read serves a recipe. In a burst of unlike launches most go without; a diagnosis reads their user data itself. */
async function withUserData(
  { memory }: Context,
  gatherer: Gatherer,
  launches: Launch[],
  stop?: AbortSignal,
): Promise<Launch[]> {
  if (memory.userData.size > MAX_REMEMBERED) memory.userData.clear();
  const unread = launches.filter(({ recipe, instance }) => isUp(instance) && !memory.userData.has(recipe));
  const recipes = [...new Map(unread.map((launch) => [launch.recipe, launch])).values()];
  const oneOfEachGroup = new Map(recipes.map((launch) => [launch.group, launch])).values();
  await pMap(
    new Set([...oneOfEachGroup, ...recipes.slice(0, Math.max(4, launches.length / 5))]),
    async ({ recipe, instance }) => {
      const facts = stop?.aborted ? undefined : ifKnown(await gatherer.userData(instance));
      if (facts) memory.userData.set(recipe, facts);
    },
    { concurrency: 10 },
  );
  return launches.map((launch) => ({
    ...launch,
    instance: { ...launch.instance, userData: memory.userData.get(launch.recipe) },
  }));
}
