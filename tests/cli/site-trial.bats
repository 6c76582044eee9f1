#!/usr/bin/env bats
# A site's way from a trial to killing, and back out.

load site

@test "a trial counts the planted hangs and no others, and ends nothing" { at_site 2 trial; }
@test "with killing on, hangs are reaped but for those who are exempt, opt out or watch themselves" { at_site 2 killing; }
@test "a job that is worked in from outside is spared for as long as that lasts" { at_site 1 held_from_outside; }
@test "a site that backs out spares the jobs that are running" { at_site 1 backing_out; }

@test "the owner is told by mail and chat at the warning and the kill, and can snooze from the login node" {
    only_in_wide_check
    [[ $(readlink -f /usr/sbin/sendmail) == */dma ]] || lacking "needs dma as its sendmail"
    at_site 1 told
}
