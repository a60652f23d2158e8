#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Every call that the NFS client makes for the mount at $1, with its latency.
 *
 *	dtrace -s nfs.d /home
 *
 * The nfscl provider is not used. It has no probe, or the wrong one, for calls that NFSv4.1 and
 * 4.2 added, no mount for calls without a vnode, and no end for calls that fail.
 *
 * probe: nfs
 * backend: dtrace
 * filesystems: nfs
 * params: mount_point
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=4m
#pragma D option dynvarsize=16m

inline int ND_NFSV3 = 0x8;
inline int ND_NFSV4 = 0x10;

string calls[int];

/* The NFSPROC_ numbers of fs/nfs/nfsport.h. They are the same for every NFS version. */
BEGIN
{
	calls[0] = "NULL"; calls[1] = "GETATTR"; calls[2] = "SETATTR"; calls[3] = "LOOKUP";
	calls[4] = "ACCESS"; calls[5] = "READLINK"; calls[6] = "READ"; calls[7] = "WRITE";
	calls[8] = "CREATE"; calls[9] = "MKDIR"; calls[10] = "SYMLINK"; calls[11] = "MKNOD";
	calls[12] = "REMOVE"; calls[13] = "RMDIR"; calls[14] = "RENAME"; calls[15] = "LINK";
	calls[16] = "READDIR"; calls[17] = "READDIRPLUS"; calls[18] = "FSSTAT";
	calls[19] = "FSINFO"; calls[20] = "PATHCONF"; calls[21] = "COMMIT";
	calls[22] = "LOOKUPP"; calls[23] = "SETCLIENTID"; calls[24] = "SETCLIENTIDCFRM";
	calls[25] = "LOCK"; calls[26] = "LOCKU"; calls[27] = "OPEN"; calls[28] = "CLOSE";
	calls[29] = "OPENCONFIRM"; calls[30] = "LOCKT"; calls[31] = "OPENDOWNGRADE";
	calls[32] = "RENEW"; calls[33] = "PUTROOTFH"; calls[34] = "RELEASELCKOWN";
	calls[35] = "DELEGRETURN"; calls[36] = "RETDELEGREMOVE"; calls[37] = "RETDELEGRENAME1";
	calls[38] = "RETDELEGRENAME2"; calls[39] = "GETACL"; calls[40] = "SETACL";
	calls[41] = "EXCHANGEID"; calls[42] = "CREATESESSION"; calls[43] = "DESTROYSESSION";
	calls[44] = "DESTROYCLIENT"; calls[45] = "FREESTATEID"; calls[46] = "LAYOUTGET";
	calls[47] = "GETDEVICEINFO"; calls[48] = "LAYOUTCOMMIT"; calls[49] = "LAYOUTRETURN";
	calls[50] = "RECLAIMCOMPL"; calls[51] = "WRITEDS"; calls[52] = "READDS";
	calls[53] = "COMMITDS"; calls[54] = "OPENLAYGET"; calls[55] = "CREATELAYGET";
	calls[56] = "IOADVISE"; calls[57] = "ALLOCATE"; calls[58] = "COPY"; calls[59] = "SEEK";
	calls[60] = "SEEKDS"; calls[61] = "GETEXTATTR"; calls[62] = "SETEXTATTR";
	calls[63] = "RMEXTATTR"; calls[64] = "LISTEXTATTR"; calls[65] = "BINDCONNTOSESS";
	calls[66] = "LOOKUPOPEN"; calls[67] = "DEALLOCATE"; calls[68] = "LAYOUTERROR";
	calls[69] = "APPENDWRITE"; calls[70] = "OPENATTR"; calls[71] = "CLONE";
	printf("ready\t%d\n", timestamp);
}

fbt::newnfs_request:entry
/args[1] && stringof(args[1]->nm_com.nmcom_mountp->mnt_stat.f_mntonname) == $$1/
{
	self->call = (int)args[0]->nd_procnum;
	self->version = args[0]->nd_flag & ND_NFSV4 ? 4 : args[0]->nd_flag & ND_NFSV3 ? 3 : 2;
	self->began = timestamp;
}

fbt::newnfs_request:return
/self->began/
{
	printf("rpc\t%d\t%d\t%S\t%s\t%d\t%d\n", timestamp, pid, execname,
	    calls[self->call] != NULL ? calls[self->call] : strjoin("CALL", lltostr(self->call)),
	    self->version, timestamp - self->began);
}

fbt::newnfs_request:return
/self->began/
{
	self->call = 0;
	self->version = 0;
	self->began = 0;
}
