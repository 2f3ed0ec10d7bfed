/* Debian's library has this function in node 1.8 and AMD's in 2.0, so programs ask for either. */
"amd_comgr_get_isa_count@amd_comgr_1.8" = amd_comgr_get_isa_count;
