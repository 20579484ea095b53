// For `npm install -g GIT_URL`, npm means to install the clone's dependencies, but passes `-g` on. That second npm moves
// aside the folder that the first is filling, and puts there a link to the clone, which is deleted soon after.
import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, unlinkSync } from 'node:fs'
import { join } from 'node:path'
import { runtimePackages } from './dependencies.js'
import { root } from './paths.js'

/** The two steps that undo this, if it has happened. */
export function displacedInstall() {
  const { _PACOTE_NO_PREPARE_: isFromGit, npm_config_global_prefix: prefix } = process.env
  if (!isFromGit || !prefix) return undefined
  const modules = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules')
  const folder = join(modules, 'offshoot')
  if (!existsSync(folder) || realpathSync(folder) !== root) return undefined
  return {
    putBack() {
      unlinkSync(folder)
      const aside = readdirSync(modules).find((name) => name.startsWith('.offshoot-'))
      if (aside) renameSync(join(modules, aside), folder)
      else mkdirSync(folder)
    },
    /** What the first npm unpacked while its folder was away is lost. */
    refill() {
      for (const path of runtimePackages()) {
        rmSync(join(folder, path), { recursive: true, force: true })
        cpSync(join(root, path), join(folder, path), { recursive: true, verbatimSymlinks: true })
      }
    },
  }
}
