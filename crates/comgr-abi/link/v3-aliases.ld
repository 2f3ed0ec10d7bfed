/* gpuobj 0.1.0 had this function in a node with an underscore, and programs linked with it ask for that. */
"amd_comgr_action_info_set_vfs@amd_comgr_3.1" = amd_comgr_action_info_set_vfs;
