// The workspace's methods for making and removing worktrees. Each can be made again if its answer was lost.
import { z } from 'zod'
import type { Worktree } from '../../protocol/worktrees'
import type { GitScope, Location } from '../snapshots/methods'

/** Which worktree: `name` is that of its folder, and `repository` the common git folder of the person's `project`. */
interface Named extends GitScope {
  userHome: string
  project: string
  repository: string
  name: string
}

const location = z.object({ path: z.string(), gitDir: z.string() })

export const worktreeMethods = {
  /** Where a worktree will be. It is quick, so that a model can be told before anything is there. */
  placeWorktree: { params: z.custom<Pick<Named, 'userHome' | 'name'>>(), result: location },
  /**
   * Makes a worktree there, in place of any that was left half made: a repository of its own with the files of `start`, and
   * from the root that it was taken from its submodules, dependencies and the paths in `copy`. Progress says what it is doing.
   */
  fillWorktree: {
    params: z.custom<
      Named & {
        location: Location
        worktree: Pick<Worktree, 'start' | 'head' | 'prefix' | 'from' | 'wave' | 'branch'>
        submodules: boolean
        dependencies: boolean
        copy: string[]
        takenPorts: number[]
      }
    >(),
    progress: z.string(),
    result: z.object({
      failed: z.array(z.object({ what: z.string(), why: z.string() })),
      /** Ignored paths that stayed behind, and links to folders outside the checkout. Both are relative to its top. */
      leftOut: z.array(z.string()),
      sharedLinks: z.array(z.string()),
      /** Its index holds just the files that are there and that git does not ignore. */
      isIndexed: z.boolean(),
      port: z.int(),
      pythonPath: z.array(z.string()),
    }),
  },
  /** Gives a linked worktree, as store format 1 has them, a repository of its own. Its files and index stay as they are. */
  separateWorktree: {
    params: z.custom<Named & { location: Location; takenPorts: number[] }>(),
    result: z.object({ gitDir: z.string(), port: z.int() }),
  },
  /** Removes a worktree, whatever it holds. With `keepSpare`, what another one could use is set aside. */
  removeWorktree: { params: z.custom<Named & { location: Location; keepSpare: boolean }>(), result: z.null() },
  removeSpares: { params: z.custom<Pick<Named, 'userHome' | 'repository'>>(), result: z.null() },
}

type Methods = typeof worktreeMethods
export type WorktreeMethod = keyof Methods
export type WorktreeParams<Name extends WorktreeMethod> = z.output<Methods[Name]['params']>
export type Filled = z.output<Methods['fillWorktree']['result']>
