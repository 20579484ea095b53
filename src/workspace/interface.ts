// All that the engine knows of a workspace. Each method is one whole piece of work, since a call may cross a network.
// What a workspace sends is checked against the schemas here. What the engine sends is trusted, and only has a type.

import { z } from 'zod'
import type { RunKey } from '../protocol/ids'
import type { ToolResult } from '../protocol/messages'
import type { MethodsOf, Peer } from '../protocol/peer'
import type { Confinement } from '../protocol/permissions'
import type { TerminalView } from '../protocol/terminals'
import type { HostToolName } from '../protocol/tools'
import type { InstructionQuery } from '../system/instructions'
import { branchMethods } from './branches/methods'
import { type machineMethods, transferMethods } from './machines/methods'
import { snapshotMethods } from './snapshots/methods'
import { worktreeMethods } from './worktrees/methods'

export * from './branches/methods'
export * from './machines/methods'
export * from './snapshots/methods'
export * from './worktrees/methods'

/** A call that the engine has validated and, unless it is a preview, authorised. */
export interface ToolRequest {
  run: RunKey
  callId: string
  name: HostToolName
  input: Record<string, unknown>
  cwd: string
  /** For tools with a path: the real path that was judged. The tool uses this one. */
  path?: string
  /** For `write` and `edit`: the stamp of the file as the run last saw it, if it has. */
  stamp?: string
  /** For `write` and `edit`: a redaction mark in the new text is the run's own word, and hides no secret. */
  ownMarks?: boolean
  /** For `write` and `edit`: where to look for the other names of a hard link. */
  linksWithin?: string
  /** For a command: its whole environment, and its sandbox if any. */
  env?: Record<string, string>
  confinement?: Confinement
  /** For `fetch`: the address is that of a server in the run's sandbox. */
  ownServer?: boolean
  /** A person can type into the command's terminal. */
  attended?: boolean
}

export interface HookRequest {
  run: RunKey
  command: string
  cwd: string
  env: Record<string, string>
  stdin: string
  timeoutSeconds: number
  /** With these, it does not run if a script of the project's that it starts has another digest. */
  trusted?: { root: string; project: string; digests: string[] }
  /**
   * Given where agents change files unasked, in the `changeable` folders. The hook then runs in this sandbox, with this
   * environment: `always`, or else if it is seen to run code from those folders.
   */
  sandbox?: { always: boolean; changeable: string[]; confinement: Confinement; env: Record<string, string> }
}

const resolvedPath = z.object({
  /** Made absolute and normalised, with its links as they are. */
  written: z.string(),
  /** Where it leads. The other facts are about this one. */
  real: z.string(),
  exists: z.boolean(),
  parentExists: z.boolean(),
  isFolder: z.boolean(),
  isSecret: z.boolean(),
  /** It is a link that goes by the name of a secret file. */
  isWrittenSecret: z.boolean(),
})
export type ResolvedPath = z.output<typeof resolvedPath>

/** All that a judgement needs to know, as far as it can tell by now. */
export interface FactQuery {
  /** Absolute, and not normalised. */
  paths: string[]
  /** Words such as `src/*.ts`, each with the folders that the shell may be in. */
  globs: { glob: string; folders: string[] }[]
  toolchains: boolean
  sandbox: boolean
}

/** Where to look for the person's toolchains. */
export interface Toolchains {
  userHome: string
  env: Record<string, string | undefined>
}

/** In the order of the query. What was not asked for is empty. */
const factAnswers = z.object({
  /** Null for a loop of links. */
  paths: z.array(resolvedPath.nullable()),
  /** At least the paths that the shell would put in the word's place. Null if they are too many. */
  globs: z.array(z.array(z.string()).nullable()),
  toolchains: z.array(z.string()),
  sandboxProblem: z.string().nullable(),
})
export type FactAnswers = z.output<typeof factAnswers>

const optionalText = z.string().optional()

const toolResult: z.ZodType<ToolResult> = z.object({
  text: z.string(),
  isError: z.boolean().optional(),
  longOutput: optionalText,
  hardLinks: z.object({ count: z.int(), names: z.array(z.string()).optional(), identity: optionalText }).optional(),
  images: z.array(z.object({ mediaType: z.string(), data: z.string() })).optional(),
  details: z
    .object({
      summary: optionalText,
      path: optionalText,
      stamp: optionalText,
      diff: optionalText,
      exitCode: z.int().optional(),
      styled: optionalText,
    })
    .optional(),
})

const terminal: z.ZodType<TerminalView> = z.object({
  id: z.int(),
  pid: z.int().optional(),
  callId: z.string(),
  command: z.string(),
  background: z.boolean(),
  exitCode: z.int().optional(),
  prompt: optionalText,
})

const port = z.int().min(1).max(65_535)

/** `terminal` is the id of the command that listens. A `sandboxed` port is on the run's own loopback. */
const listeningPort = z.object({ port, terminal: z.int(), sandboxed: z.boolean() })
export type ListeningPort = z.output<typeof listeningPort>

export const workspaceMethods = {
  facts: { params: z.custom<FactQuery & Toolchains>(), result: factAnswers },
  /** Progress is a command's new output. When cancelled it still answers, with what it has. */
  tool: { params: z.custom<ToolRequest>(), progress: z.string(), result: toolResult },
  /** For a call that was judged without facts, as if no link lay on these paths. If one does, nothing runs, and it is null. */
  toolUnlessLinked: {
    params: z.custom<ToolRequest & { paths: string[] }>(),
    progress: z.string(),
    result: toolResult.nullable(),
  },
  /** What a `write` or `edit` would do, without doing it: an error, or `details` with the diff and the file's present stamp. */
  preview: { params: z.custom<ToolRequest>(), result: toolResult },
  terminals: { params: z.custom<{ run: RunKey }>(), result: z.array(terminal) },
  terminalOutput: {
    params: z.custom<{ run: RunKey; id: number; from: number }>(),
    result: z.object({ text: z.string(), end: z.int() }).nullable(),
  },
  /** False if the command has ended. */
  terminalInput: { params: z.custom<{ run: RunKey; id: number; data: string }>(), result: z.boolean() },
  /**
   * The run's temp folder, and the path that a tool is to use for `path`: one in that folder, if `path` is its name in the
   * sandbox. `sandboxed` says whether the run's commands usually are.
   */
  temp: {
    params: z.custom<{ run: RunKey; path: string; sandboxed: boolean }>(),
    result: z.object({ folder: z.string(), path: z.string() }),
  },
  ports: { params: z.custom<{ run: RunKey }>(), result: z.array(listeningPort) },
  /** Connects to one of those, and gives the connection's id. Its data is in base64, and null is the end of it. */
  portOpen: { params: z.custom<{ run: RunKey; port: number }>(), result: z.int() },
  portRead: { params: z.custom<{ id: number }>(), result: z.string().nullable() },
  portWrite: { params: z.custom<{ id: number; data: string | null }>(), result: z.null() },
  portClose: { params: z.custom<{ id: number }>(), result: z.null() },
  /** The person's Stop. Resolves when the job has ended. */
  stopJob: { params: z.custom<{ run: RunKey; id: number }>(), result: z.null() },
  /** Null if commands can be confined on this machine, else the reason why not. */
  sandboxProblem: { params: z.null(), result: z.string().nullable() },
  /**
   * The values in the project's secret files and git's settings. Those that only its history holds are slow to find the
   * first time: they are waited for if `needed`, and briefly if `useful`. How far that search has come is kept in `home`.
   */
  secrets: {
    params: z.custom<{ home: string; project: string; history: 'needed' | 'useful' | 'unused' }>(),
    result: z.array(z.string()),
  },
  /** `AGENTS.md` and its like, from the repository's root down to `cwd`, as sections of a prompt. */
  instructions: {
    params: z.custom<InstructionQuery>(),
    result: z.object({
      sections: z.array(z.object({ file: z.string(), text: z.string(), imported: z.boolean() })),
      skipped: z.array(z.string()),
    }),
  },
  /**
   * Runs a hook. Its exit code is null if it was stopped. An `obstacle` is a sign that the sandbox got in its way. With a
   * changed script, or without the sandbox that it needs, it is not run.
   */
  hook: {
    params: z.custom<HookRequest>(),
    result: z
      .object({
        exitCode: z.int().nullable(),
        stdout: z.string(),
        stderr: z.string(),
        sandboxed: z.object({ projectCode: optionalText, obstacle: optionalText }).optional(),
      })
      .or(z.object({ changedScript: z.string() }))
      .or(z.object({ sandboxProblem: z.string() })),
  },
  /** The project's files whose paths best match what the person has typed. */
  findFiles: { params: z.custom<{ project: string; query: string }>(), result: z.array(z.string()) },
  /** Makes `path` a hard link to `target`, unless it has changed since it had this `identity`. */
  relink: { params: z.custom<{ path: string; target: string; identity: string }>(), result: z.boolean() },
  /** The branch, uncommitted changes and latest commits, as lines for a model. */
  gitState: { params: z.custom<{ root: string }>(), result: z.string() },
  historyHoldsSecrets: { params: z.custom<{ home: string; project: string }>(), result: z.boolean() },
  /** Keeps a command's long output, which the engine has redacted, as a private file in `folder`. Resolves with its path. */
  saveOutput: { params: z.custom<{ folder: string; name: string; text: string }>(), result: z.string() },
  removeOutputs: { params: z.custom<{ folder: string }>(), result: z.null() },
  /** Ends the run's commands, and drops all that is kept for it. */
  release: { params: z.custom<{ run: RunKey }>(), result: z.null() },
  ...snapshotMethods,
  ...worktreeMethods,
  ...transferMethods,
  ...branchMethods,
}

const run = z.custom<RunKey>((key) => typeof key === 'string')

/** What a workspace asks of, or tells, the engine. */
export const workspaceCallbacks = {
  /** For each path, whether the run could read it without asking. */
  readable: {
    params: z.object({ run, callId: z.string(), paths: z.array(z.string()), resolved: factAnswers.shape.paths }),
    result: z.array(z.boolean()),
  },
  /** Judges a redirect, asking the person if need be. Null allows it; else the refusal. */
  redirect: {
    params: z.object({ run, callId: z.string(), url: z.string(), ownServer: z.boolean().optional() }),
    result: z.string().nullable(),
  },
  /**
   * Judges a connection out of the sandbox, asking the person if need be. `addresses` is empty while the name is not looked
   * up, and the result has those that may be used. It is cancelled when the command, which `command` stands for, ends.
   */
  network: {
    params: z.object({
      run,
      callId: z.string(),
      command: z.uuid(),
      background: z.boolean(),
      /** A hook raises no card, since a card can start a hook. */
      byHook: z.boolean().optional(),
      host: z.string().regex(/^[\w.:-]+$/),
      port,
      addresses: z.array(z.union([z.ipv4(), z.ipv6()])),
    }),
    result: z.union([z.object({ addresses: z.array(z.string()) }), z.object({ refusal: z.string() })]),
  },
  /**
   * A command began or ended, so that the engine can end it if the host dies. If its pid is not known at first, it is
   * told again with it. `job` is a job's line.
   */
  process: {
    params: z.object({ run, id: z.int(), pid: z.int().min(2).optional(), alive: z.boolean(), job: optionalText }),
    result: z.null(),
  },
  /** A job ended, and no call of its run was there to see it. `text` is its unread output and how it ended. */
  jobEnded: {
    params: z.object({ run, id: z.int(), command: z.string(), text: z.string(), byPerson: z.boolean() }),
    result: z.null(),
  },
}

export type WorkspaceMethods = MethodsOf<typeof workspaceMethods>
export type WorkspaceCallbacks = MethodsOf<typeof workspaceCallbacks>

/** A workspace on another machine has more methods, and shows with a `beat` that it is alive. */
export type MachineMethods = WorkspaceMethods & MethodsOf<typeof machineMethods>
export type MachineCallbacks = WorkspaceCallbacks & { beat: { params: null; result: null } }

export type Workspace = Pick<Peer<WorkspaceMethods, WorkspaceCallbacks>, 'call'>
/** The engine, as a workspace sees it. */
export type WorkspaceClient = Pick<Peer<WorkspaceCallbacks, WorkspaceMethods>, 'call' | 'notify'>
