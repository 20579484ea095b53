// npm runs this before it packs: for `npm pack`, and in its temporary clone for an install from git.
import { ALL_SIDES, ensureBuilt } from './bundles.js'
import { ensureDependencies } from './dependencies.js'
import { displacedInstall } from './git-install.js'

const displaced = displacedInstall()
displaced?.putBack()
ensureDependencies()
ensureBuilt(ALL_SIDES)
displaced?.refill()
