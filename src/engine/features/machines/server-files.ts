// The workspace server as it is sent: its part of our own bundle, and the native programs that fit the machine.
import { hash } from 'node:crypto'
import { readdir, readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import pty from '../../../../resources/machine/pty.js?raw'
import ripgrep from '../../../../resources/machine/ripgrep.js?raw'
import search from '../../../../resources/machine/search.cjs?raw'
import { platform } from '../../../system/platform'

type Files = Record<string, string | Buffer>

const MODULE = '{"type":"module","main":"index.js"}'
const STAND_INS: Files = {
  'package.json': MODULE,
  'bin/bash': '#!/bin/sh\n[ "$1" = --norc ] && shift\nexec /bin/sh "$@"\n',
  'node_modules/node-pty/package.json': MODULE,
  'node_modules/node-pty/index.js': pty,
  'node_modules/node-pty/real/package.json': '{}',
  'node_modules/@vscode/ripgrep/package.json': MODULE,
  'node_modules/@vscode/ripgrep/index.js': ripgrep,
  'node_modules/@vscode/ripgrep/search.cjs': search,
}

async function filesAt(folder: string, names: string[], to = ''): Promise<Files> {
  return Object.fromEntries(
    await Promise.all(names.map(async (name) => [to + name, await readFile(join(folder, name))])),
  )
}

export class ServerFiles {
  private bundle: Promise<{ files: Files; version: string }> | undefined
  private readonly packed = new Map<string, Promise<string>>()

  /** The server lies beside the script of a host. */
  constructor(private readonly hostPath: string) {}

  async version(): Promise<string> {
    return (await this.read()).version
  }

  /** As the one line that the boot script reads. `platform` is such as `linux-x64`. */
  packedFor(target: string): Promise<string> {
    const line = this.packed.get(target) ?? this.pack(target)
    this.packed.set(target, line)
    return line
  }

  private read() {
    const folder = dirname(this.hostPath)
    this.bundle ??= readFile(join(folder, 'machine.json'), 'utf8').then(async (list) => {
      const files = { ...STAND_INS, ...(await filesAt(folder, JSON.parse(list))) }
      return { files, version: hash('sha256', Object.entries(files).join()).slice(0, 16) }
    })
    return this.bundle
  }

  private async pack(target: string): Promise<string> {
    const files = { ...(await this.read()).files, ...(await this.natives(target)) }
    const entries = Object.entries(files).map(async ([name, content]) => ({
      name,
      data: (await promisify(gzip)(content)).toString('base64'),
    }))
    return `${JSON.stringify(await Promise.all(entries))}\n`
  }

  /** Those that this installation has. The stand-ins do without the rest. */
  private async natives(target: string): Promise<Files> {
    const { resolve } = createRequire(this.hostPath)
    const library = dirname(resolve('node-pty/package.json'))
    const inLibrary = (folder: string) =>
      readdir(join(library, folder)).then(
        (names) => names.filter((name) => /\.(js|node)$|^spawn-helper$/.test(name)).map((name) => `${folder}/${name}`),
        () => [],
      )
    const names = [...(await inLibrary('lib')), ...(await inLibrary(`prebuilds/${target}`))]
    const files = await filesAt(library, names, 'node_modules/node-pty/real/')
    if (target === `${platform.name}-${process.arch}`)
      files['node_modules/@vscode/ripgrep/rg'] = await readFile((await import('@vscode/ripgrep')).rgPath)
    return files
  }
}
