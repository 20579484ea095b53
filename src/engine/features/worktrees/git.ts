import { execFile } from 'node:child_process'
import { devNull } from 'node:os'
import { Refusal } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import type { Runtime } from '../../runtime/runtime'

/** Variables that would turn git to another repository, as when Offshoot is started from a hook. */
const REDIRECTING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX|\w+_PATHSPECS)$/

const SETTINGS = {
  'core.hooksPath': devNull,
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'core.sparseCheckout': 'false',
  'core.safecrlf': 'false',
  'submodule.recurse': 'false',
}

interface Options {
  input?: string | Buffer
  /** Exit codes that are answers. Default: 0 alone. */
  accept?: number[]
  maxBuffer?: number
  timeout?: number
}

/** Runs git in one place, without hooks, a file monitor or the network. */
export class Git {
  private constructor(
    readonly cwd: string,
    private readonly env: Record<string, string>,
    private readonly settings: Record<string, string>,
  ) {}

  static async at({ config }: Runtime, cwd: string): Promise<Git> {
    const inherited = Object.entries(await config.commandEnvironment()).filter(([name]) => !REDIRECTING.test(name))
    const env = { ...Object.fromEntries(inherited), GIT_ALLOW_PROTOCOL: 'none', GIT_OPTIONAL_LOCKS: '0', LC_ALL: 'C' }
    return new Git(cwd, env, SETTINGS)
  }

  with(env: Record<string, string>): Git {
    return new Git(this.cwd, { ...this.env, ...env }, this.settings)
  }

  /**
   * Needed before git reads, writes or merges the content of files: switches off the filters and merge drivers of the
   * repository's own config, which a confined command may have written. The user's global ones stay.
   */
  async withoutRepoFilters(): Promise<Git> {
    const query = ['config', '-z', '--show-scope', '--name-only', '--get-regexp', '^(filter|merge)\\..+\\.']
    const fields = await this.list(query, { accept: [0, 1] })
    const settings = { ...this.settings }
    for (let index = 0; index < fields.length; index += 2) {
      const [scope = '', name = ''] = fields.slice(index, index + 2)
      if (!['local', 'worktree'].includes(scope)) continue
      if (name.startsWith('filter.')) settings[name] = name.endsWith('.required') ? 'false' : ''
      else if (name.endsWith('.driver')) settings[name] = 'git merge-file %A %O %B'
    }
    return new Git(this.cwd, this.env, settings)
  }

  /** Any failure is a Refusal in git's own words. */
  run(args: string[], { input, accept = [0], ...limits }: Options = {}): Promise<{ output: Buffer; code: number }> {
    // Unlike `-c`, variables can carry a name with `=` in it.
    const env = { ...this.env }
    let count = Number(env.GIT_CONFIG_COUNT ?? 0)
    for (const [name, value] of Object.entries(this.settings)) {
      env[`GIT_CONFIG_KEY_${count}`] = name
      env[`GIT_CONFIG_VALUE_${count++}`] = value
    }
    env.GIT_CONFIG_COUNT = String(count)
    const options = { env, encoding: 'buffer', maxBuffer: 256_000_000, windowsHide: true, ...limits } as const
    return new Promise((resolve, reject) => {
      const child = execFile('git', ['-C', this.cwd, ...args], options, (error, output, complaint) => {
        const code = error ? error.code : 0
        if (typeof code === 'number' && accept.includes(code)) resolve({ output, code })
        else if (code === 'ENOENT') reject(new Refusal('Git is not installed.'))
        else if (typeof code === 'number') reject(new Refusal(`git ${args[0]} failed: ${oneLine(`${complaint}`, 400)}`))
        else reject(new Refusal(`git ${args[0]} was stopped: it took too long or listed too much.`))
      })
      // Git may exit without reading, and its exit code tells why.
      child.stdin?.on('error', () => {}).end(input)
    })
  }

  /** The output, without its last newline. */
  async text(args: string[], options?: Options): Promise<string> {
    return (await this.run(args, options)).output.toString().replace(/\n$/, '')
  }

  /** The fields of a `-z` output. */
  async list(args: string[], options?: Options): Promise<string[]> {
    return fieldsOf((await this.run(args, options)).output)
  }
}

/** As `latin1`, a name that is not UTF-8 can go back to git unharmed. */
export function fieldsOf(output: Buffer, encoding: 'utf8' | 'latin1' = 'utf8'): string[] {
  return output.toString(encoding).split('\0').slice(0, -1)
}
