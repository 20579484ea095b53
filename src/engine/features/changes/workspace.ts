import type { FileDiff } from '../../../protocol/api/changes'
import { messageOf, Refusal } from '../../../protocol/errors'
import type {
  Allowance,
  BranchMethod,
  CopyScope,
  Diffs,
  GitScope,
  SnapshotMethod,
  TransferMethod,
  WorkspaceMethods,
  WorktreeMethod,
} from '../../../workspace/interface'
import type { Config } from '../../config/config'
import { HostLost } from '../../runtime/hosts/host'
import type { Parts } from '../../runtime/runtime'

// How changes and worktrees reach the workspace. Any host will do, since all state is here and every call can be repeated.

export type ChangeParts = Parts<'store' | 'config' | 'hosts' | 'scheduler' | 'ephemeral'>

const MAX_ATTEMPTS = 5
export const MAX_DIFFED_FILES = 500

export async function callWorkspace<Name extends SnapshotMethod | WorktreeMethod | TransferMethod | BranchMethod>(
  { hosts }: Parts<'hosts'>,
  method: Name,
  params: WorkspaceMethods[Name]['params'],
  signal?: AbortSignal,
  progress?: (value: unknown) => void,
): Promise<WorkspaceMethods[Name]['result']> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await hosts.localWorkspace().call(method, params, { signal, progress })
    } catch (error) {
      if (!(error instanceof HostLost) || attempt === MAX_ATTEMPTS) throw new Refusal(messageOf(error))
    }
  }
}

/** For a method that runs git. */
export async function callGit<Name extends SnapshotMethod | WorktreeMethod | TransferMethod | BranchMethod>(
  parts: Parts<'config' | 'hosts'>,
  method: Name,
  params: Omit<WorkspaceMethods[Name]['params'], keyof GitScope>,
  signal?: AbortSignal,
  progress?: (value: unknown) => void,
): Promise<WorkspaceMethods[Name]['result']> {
  const scope: GitScope = { home: parts.config.home, env: await parts.config.commandEnvironment() }
  return callWorkspace(parts, method, { ...params, ...scope } as WorkspaceMethods[Name]['params'], signal, progress)
}

export function copyScope(config: Config, project: string): CopyScope {
  return { home: config.home, project, userHome: config.userHome, keys: config.keyDigests() }
}

/** The diffs of one reply: keeps them within its limits, and clears them of keys. */
export class DiffReply {
  allowance: Allowance = { toRead: 30_000_000, toShow: 2_000_000 }

  constructor(private readonly config: Config) {}

  add({ files, left }: Diffs): FileDiff[] {
    this.allowance = left
    return files.map((file) => ({ ...file, diff: this.config.redact(file.diff) }))
  }
}
