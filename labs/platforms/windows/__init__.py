"""Windows recipes: in a Windows container, or under Wine in a Linux one."""
