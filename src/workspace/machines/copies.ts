// The other machine's end of a transfer. Jobs of a cluster may share the disk, so nothing here assumes that it is alone.
import { randomUUID } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { devNull } from 'node:os'
import { dirname, join } from 'node:path'
import { messageOf } from '../../protocol/errors'
import type { CallContext } from '../../protocol/peer'
import { removeAll } from '../snapshots/files'
import { commit, Git } from '../snapshots/git'
import { copyIndex, stageAll } from '../snapshots/snapshots'
import { CACHE, leftOutSince } from '../snapshots/worktrees'
import { freePorts } from '../worktrees/ports'
import { type CopyName, type MachineParams, machineFolders } from './methods'
import { bringPrepared, type RunSetup, touch } from './prepared'
import { objectsBeyondTrees, packOf } from './transfer'

const KNOWN_TREES = 8
const SHA1_LENGTH = 40
/** In base64, and within the limit of a frame. */
const MAX_PACK_CHARS = 120_000_000

const formatOf = (tree: string) => (tree.length > SHA1_LENGTH ? ['--object-format=sha256'] : [])
const asPatterns = (paths: string[]) => paths.map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}\n`).join('')

export class Copies {
  private readonly folders: ReturnType<typeof machineFolders>
  private readonly id = randomUUID()
  /** The first port of each copy that this server has open. */
  private readonly open = new Map<string, number>()

  constructor(
    private readonly base: string,
    private readonly runSetup: RunSetup,
  ) {
    this.folders = machineFolders(base)
  }

  /** Another server has opened one of its copies, so the engine has given this one up. */
  isReplaced(): boolean {
    return [...this.open.keys()].some((name) => {
      const file = this.beside(name, 'owner')
      return existsSync(file) && ![this.id, ''].includes(readFileSync(file, 'utf8'))
    })
  }

  async knownTrees({ project, tree }: MachineParams<'knownTrees'>): Promise<string[]> {
    const repository = this.folders.repository(project)
    if (!existsSync(repository)) {
      const draft = `${repository}-${randomUUID()}`
      await mkdir(join(draft, 'sent'), { recursive: true })
      await this.git(draft).run(['init', '-q', '--bare', '--template=', ...formatOf(tree)])
      await rename(draft, repository).catch(() => removeAll(draft))
    }
    await touch(repository)
    const sent = join(repository, 'sent')
    const dated = await Promise.all((await readdir(sent)).map(async (id) => ({ id, ...(await stat(join(sent, id))) })))
    const newest = dated.sort((a, b) => b.mtimeMs - a.mtimeMs).map(({ id }) => id)
    return newest.includes(tree) ? [tree] : newest.slice(0, KNOWN_TREES)
  }

  async takePack({ project, pack }: MachineParams<'takePack'>): Promise<null> {
    await this.git(this.folders.repository(project)).run(['index-pack', '--stdin'], {
      input: Buffer.from(pack, 'base64'),
    })
    return null
  }

  async keepTree({ project, tree }: MachineParams<'keepTree'>): Promise<null> {
    await writeFile(join(this.folders.repository(project), 'sent', tree), '')
    return null
  }

  async openCopy(request: MachineParams<'openCopy'>, context: CallContext<string>) {
    const { project, name, tree, withheld, prefix, setup, run } = request
    const path = this.folders.copy(name)
    // This file is written last, so a copy that lacks it was left half made.
    const isNew = !existsSync(this.beside(name, 'brought'))
    if (isNew) await removeAll(dirname(path))
    await mkdir(path, { recursive: true })
    await writeFile(this.beside(name, 'owner'), this.id)
    await touch(dirname(path))
    const port = await freePorts([...this.open.values()])
    this.open.set(name, port)
    await rm(this.beside(name, 'index.lock'), { force: true })

    // What an unfinished call wrote is staged, and so goes with the reset.
    const git = isNew ? this.gitOf(request) : await this.staged(request)
    await git.run(['read-tree', '--reset', '-u', tree])
    await mkdir(join(path, prefix), { recursive: true })
    let problem: string | undefined
    if (isNew) {
      await this.giveOwnRepository(request, git)
      const source = { base: this.base, project, git, tree, prefix, run, runSetup: this.runSetup }
      const brought = await (setup ? bringPrepared(source, setup, path, context) : Promise.resolve([])).catch(
        (error) => {
          context.signal.throwIfAborted()
          problem = messageOf(error)
          return []
        },
      )
      await writeFile(join(path, '.git/info/exclude'), asPatterns(brought))
      await writeFile(this.beside(name, 'brought'), asPatterns(brought))
    }
    await this.exclude(name, withheld)
    return { port, isNew, problem }
  }

  async updateCopy({ from, to, withheld, ...copy }: MachineParams<'updateCopy'>): Promise<null> {
    await (await this.staged(copy)).run(['read-tree', '-m', '-u', from, to])
    await this.exclude(copy.name, withheld)
    return null
  }

  async collectCopy({ from, ...copy }: MachineParams<'collectCopy'>) {
    const git = await this.staged(copy)
    const tree = await git.text(['write-tree'])
    if (tree === from) return null
    const pack = await packOf(git, await objectsBeyondTrees(git, tree, [from]))
    if (pack.length <= MAX_PACK_CHARS) return { tree, pack }
    // Once staged, the files would be collected even after they are ignored.
    await git.run(['read-tree', '--reset', from])
    throw new Error('They are over 90 MB. Delete the large files, or add them to .gitignore.')
  }

  /** What the run made that never comes home: ignored and secret files, and nested repositories. */
  async leftInCopy(copy: CopyName): Promise<string[]> {
    const work = await this.madeIn(copy)
    return [...new Set(work.map((path) => path.replace(/(?<=\/\.git)\/.*/s, '')))]
  }

  async removeCopy(copy: CopyName): Promise<boolean> {
    this.open.delete(copy.name)
    if ((await this.leftInCopy(copy)).length) return false
    await this.remove(copy.name)
    return true
  }

  async discardCopy(copy: CopyName): Promise<string | null> {
    const { name } = copy
    this.open.delete(name)
    const folder = join(this.folders.discarded, `${name}-${Date.now()}`)
    if (existsSync(this.beside(name, 'brought'))) {
      // With no index every file counts, and so also a change that could not be brought home.
      await rm(this.beside(name, 'index'), { force: true })
      for (const path of await this.madeIn(copy)) {
        await mkdir(dirname(join(folder, path)), { recursive: true })
        await rename(join(this.folders.copy(name), path), join(folder, path))
      }
    }
    if (existsSync(this.beside(name, '.'))) await this.remove(name)
    return existsSync(folder) ? folder : null
  }

  private async madeIn(copy: CopyName): Promise<string[]> {
    const { mtimeMs } = await stat(this.beside(copy.name, 'brought'))
    const made = await leftOutSince(this.gitOf(copy), mtimeMs)
    return made.filter((path) => !path.split('/').some((part) => CACHE.test(`${part}/`)))
  }

  /** The run may be resumed at once, and must not find half a copy. */
  private async remove(name: string): Promise<void> {
    const aside = `${dirname(this.folders.copy(name))}-${randomUUID()}`
    await rename(dirname(this.folders.copy(name)), aside)
    await removeAll(aside)
  }

  private beside(name: string, file: string): string {
    return join(dirname(this.folders.copy(name)), file)
  }

  /** Neither what the set-up made nor a stand-in for a withheld file is the run's work. */
  private async exclude(name: string, withheld: string[]): Promise<void> {
    const brought = await readFile(this.beside(name, 'brought'), 'utf8')
    await writeFile(this.beside(name, 'exclude'), brought + asPatterns(withheld))
  }

  /** Without the machine's own git settings, which could change line ends or ignore files. */
  private git(folder: string): Git {
    const env = { PATH: process.env.PATH ?? '', GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: devNull }
    return Git.at({ home: this.folders.home, env }, folder)
  }

  /** Never uses the copy's own `.git`, which the run can write. */
  private gitOf({ project, name }: CopyName): Git {
    return this.git(this.folders.copy(name)).with({
      GIT_DIR: this.folders.repository(project),
      GIT_WORK_TREE: this.folders.copy(name),
      GIT_INDEX_FILE: this.beside(name, 'index'),
      GIT_CONFIG_PARAMETERS: `'core.excludesFile=${this.beside(name, 'exclude').replaceAll("'", "'\\''")}'`,
    })
  }

  private async staged(copy: CopyName): Promise<Git> {
    const git = this.gitOf(copy)
    await stageAll(git, { home: this.folders.home, env: {}, repository: this.folders.repository(copy.project) })
    return git
  }

  /** For the run's own use of git. It has one commit, since the project's history may hold secrets. */
  private async giveOwnRepository({ project, name, tree }: MachineParams<'openCopy'>, git: Git): Promise<void> {
    const path = this.folders.copy(name)
    const [head] = await Promise.all([
      commit(git, tree, [], 'The project as it was sent'),
      this.git(path).run(['init', '-q', '--template=', ...formatOf(tree)]),
    ])
    const gitDir = join(path, '.git')
    for (const folder of ['info', 'hooks']) await mkdir(join(gitDir, folder), { recursive: true })
    await writeFile(join(gitDir, 'objects/info/alternates'), `${this.folders.repository(project)}/objects\n`)
    await writeFile(join(gitDir, 'HEAD'), `${head}\n`)
    const settings = '[gc]\nauto = 0\n[user]\nname = Offshoot\nemail = offshoot@localhost\n'
    await writeFile(join(gitDir, 'config'), settings, { flag: 'a' })
    await copyIndex(this.beside(name, 'index'), join(gitDir, 'index'))
  }
}
