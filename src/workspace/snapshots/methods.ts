/** The workspace's methods for snapshots and worktrees, in the form of `workspaceMethods`, which takes them in. */
export const snapshotMethods = {}
