import type { CallContext } from '../../protocol/peer'
import type { Params, Result, SnapshotMethod } from './methods'

type Handler<Name extends SnapshotMethod> = (params: Params<Name>, context: CallContext<never>) => Promise<Result<Name>>

/** Handlers that load their module on first use. */
function lazy<Name extends SnapshotMethod>(load: () => Promise<{ [N in NoInfer<Name>]: Handler<N> }>, names: Name[]) {
  const handler =
    <N extends Name>(name: N): Handler<N> =>
    async (params, context) =>
      (await load())[name](params, context)
  return Object.fromEntries(names.map((name) => [name, handler(name)])) as unknown as { [N in Name]: Handler<N> }
}

export const snapshotHandlers = {
  ...lazy(() => import('./copies'), ['missingCopies', 'importCopies']),
  ...lazy(() => import('./scan'), ['observeFiles', 'scanRoot', 'scanSinceLog', 'closeLog']),
  ...lazy(() => import('./write'), ['writeFiles', 'previewWrite', 'surveyWrite', 'clearStaging']),
  ...lazy(() => import('./clean-up'), ['dropCopies', 'cleanStores', 'setAsideLeftOut']),
  ...lazy(() => import('./diffs'), ['diffVersions', 'diffSnapshots', 'summarizeSnapshots']),
  ...lazy(
    () => import('./worktrees'),
    ['existingPaths', 'locateCheckout', 'isIgnored', 'baselineWorktree', 'inspectWorktree'],
  ),
  ...lazy(
    () => import('./snapshots'),
    ['takeSnapshot', 'mergeSnapshots', 'switchSnapshot', 'filesWithMarkers', 'pastOfSnapshot'],
  ),
  ...lazy(
    () => import('./review'),
    ['listSnapshotChanges', 'diffReviewed', 'readReviewed', 'changeOfLine', 'prepareRevert'],
  ),
  ...lazy(() => import('./apply'), ['planApply', 'prepareApply']),
}
